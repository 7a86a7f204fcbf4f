import subprocess
import sys
import textwrap

import pytest
from typer.testing import CliRunner

from equiprobe.cli.app import app


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Work in an empty folder, and forget the users' files that a test has imported."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def write(tmp_path):
    """Write a user's Python file."""

    def write_file(name, source):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("import equiprobe as ep\n" + textwrap.dedent(source), encoding="utf-8")

    return write_file


@pytest.fixture
def learn():
    """Run `equiprobe learn` in this process. Not for --json, which takes over the descriptors."""
    return lambda *arguments: CliRunner().invoke(app, ["learn", *arguments], catch_exceptions=False)


@pytest.fixture
def command():
    """Run the command in a process of its own."""

    def run(*arguments, python_options=()):
        line = [sys.executable, *python_options, "-m", "equiprobe", *arguments]
        return subprocess.run(line, capture_output=True, text=True, timeout=120)

    return run
