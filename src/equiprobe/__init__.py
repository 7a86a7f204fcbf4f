"""Certified equilibria of games that can only be sampled, in few simulator calls."""

import lazy_loader

# The public names are listed in __init__.pyi. They load on first use, so the command starts fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
