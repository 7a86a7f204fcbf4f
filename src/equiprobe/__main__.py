"""`python -m equiprobe`."""

from equiprobe.cli import main

if __name__ == "__main__":
    main()
