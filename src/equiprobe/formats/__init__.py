"""Files and other libraries' games, in and out."""

from equiprobe.formats import convert
from equiprobe.formats.class_file import read_class, write_class
from equiprobe.formats.game_file import read_game, write_game

__all__ = ["convert", "read_class", "read_game", "write_class", "write_game"]
