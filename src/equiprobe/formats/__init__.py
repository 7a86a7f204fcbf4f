"""Files and other libraries' games, in and out."""

from equiprobe.formats.class_file import read_class, write_class

__all__ = ["read_class", "write_class"]
