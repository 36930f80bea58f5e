"""Keeps a step's `info` as JSON, so that reading a checkpoint can never run code.

A type that JSON lacks becomes an object of one key that starts with `$`.
"""

import json
from typing import Any, NoReturn

import numpy as np
from maxent_spaces import Refusal

MOST_ITEMS = 4096
MOST_DEPTH = 8
CONTAINERS = (dict, list, tuple, set, frozenset)
COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


class NotKept:
    """Stands for a value that could not be kept. Any use of it says so."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise Refusal(
            f"a goal function uses a value of type {self._kind} from `info`, which replay cannot "
            f"keep; use numbers, strings, and arrays or containers of up to {MOST_ITEMS} of them"
        )

    __getattr__ = __getitem__ = __bool__ = __eq__ = __float__ = __len__ = __hash__ = _refuse


def encode(value: Any) -> bytes:
    return json.dumps(tagged(value, 0), separators=(",", ":")).encode()


def decode(text: bytes) -> Any:
    return json.loads(text, object_hook=untagged if b'"$' in text else None)


def tagged(value: Any, depth: int) -> Any:
    kind = type(value).__name__
    if isinstance(value, (np.ndarray, np.generic)):
        if value.dtype.kind in "biufU" and value.size <= MOST_ITEMS:
            shape = [value.shape] if isinstance(value, np.ndarray) else []
            return {"$numpy": [value.dtype.str, value.tolist(), *shape]}
    elif value is None or isinstance(value, (bool, int, float, str)):
        return value
    elif isinstance(value, CONTAINERS) and depth < MOST_DEPTH and len(value) <= MOST_ITEMS:
        return tagged_container(value, depth + 1)
    return {"$lost": kind}


def tagged_container(value: Any, depth: int) -> Any:
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: tagged(item, depth) for key, item in value.items()}
        return {"$dict": [[tagged(key, depth), tagged(item, depth)] for key, item in value.items()]}
    items = [tagged(item, depth) for item in value]
    names = [name for name, kind in COLLECTIONS.items() if isinstance(value, kind)]
    return {f"${names[0]}": items} if names else items


def untagged(value: dict[str, Any]) -> Any:
    tag = next(iter(value), "")
    if not tag.startswith("$"):
        return value
    content = value[tag]
    if tag == "$numpy":
        dtype, items, *shape = content
        array = np.array(items, dtype)
        return array.reshape(shape[0]) if shape else array[()]
    if tag == "$lost":
        return NotKept(content)
    try:
        return dict(content) if tag == "$dict" else COLLECTIONS[tag[1:]](content)
    except Refusal:
        return NotKept(f"{tag[1:]} with such keys")
