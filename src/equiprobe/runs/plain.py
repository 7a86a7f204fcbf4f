"""Plain data as JSON, for stores and for other programs."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np


def frozen(value: Any) -> Any:
    """JSON's lists as tuples."""
    return tuple(map(frozen, value)) if isinstance(value, list) else value


def from_texts(texts: Iterable[str | None]) -> list[Any]:
    """Many values in one pass, which is far quicker than one by one."""
    values: list[Any] = json.loads(f"[{','.join(text or 'null' for text in texts)}]")
    return values


def _numpy_as_list(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not plain data")


to_text = json.JSONEncoder(separators=(",", ":"), default=_numpy_as_list).encode
