"""Matplotlib figures as the contents of files."""

import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from equiprobe.core.results.writing import PathLike, as_path, check_writable, write_atomically
from equiprobe.formats.paths import by_suffix

FORMATS = {".png": "png", ".svg": "svg", ".pdf": "pdf"}


def plot_target(path: PathLike) -> Path:
    """Where a figure will go, checked before any work is done."""
    by_suffix(FORMATS, path, "save plots to")
    check_writable(path)
    return as_path(path).absolute()


def save_plot(draw: Callable[[], Figure], target: Path, dpi: int) -> None:
    """Draw a figure into a file from `plot_target`, in the format of its suffix."""
    # The user's own settings must not hand their names to TeX.
    with mpl.rc_context({"text.usetex": False}):
        content = rendered(draw(), FORMATS[target.suffix.lower()], dpi=dpi)
    write_atomically(target, content)


def rendered(figure: Figure, kind: str, **options: Any) -> bytes:
    """The file, with no warning about the letters of a user's name that the font lacks."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(file, format=kind, **options)
    return file.getvalue()
