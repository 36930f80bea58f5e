"""Converts between Gymnasium's spaces and flat 32-bit numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

MOST_NUMBERS = 1 << 20
ARRAY_SPACES = (spaces.Box, spaces.MultiBinary)


class Refusal(Exception):
    """A fault that its message explains in full, with no traceback."""


def flat_size(space: Any) -> int:
    """How many numbers a value of `space` flattens to."""
    try:
        size = int(spaces.flatdim(space))
    except (NotImplementedError, ValueError):
        raise Refusal(f"observations from {space} do not flatten to a fixed size") from None
    if size > MOST_NUMBERS:
        raise Refusal(f"{space} flattens to {size} numbers, over the limit of {MOST_NUMBERS}")
    return size


def flatten(space: Any, value: Any, name: str) -> bytes:
    """Like `spaces.flatten`, but it refuses a value that would land in the wrong place."""
    if isinstance(space, ARRAY_SPACES):
        array = np.asarray(value, np.float32)
        if array.shape != space.shape and array.size != flat_size(space):
            raise Refusal(f"{name} has shape {array.shape}, but its space has {space.shape}")
        return array.tobytes()
    if isinstance(space, spaces.Dict):
        return b"".join(flatten_entry(space, value, key, name) for key in space.spaces)
    if isinstance(space, spaces.Tuple):
        parts = zip(space.spaces, value, strict=True)
        return b"".join(flatten(part, item, f"a part of {name}") for part, item in parts)
    if isinstance(space, (spaces.Discrete, spaces.MultiDiscrete)):
        count = space.n if isinstance(space, spaces.Discrete) else space.nvec
        if not np.all((space.start <= value) & (value < space.start + count)):
            raise Refusal(f"{name} is {value!r}, which is not in {space}")
    return np.asarray(spaces.flatten(space, value), np.float32).tobytes()


def flatten_entry(space: Any, value: Any, key: str, name: str) -> bytes:
    """One entry of a dictionary, flattened."""
    try:
        entry = value[key]
    except (KeyError, IndexError, TypeError):
        raise Refusal(f"{name} has no entry {key!r}, which its space promises") from None
    return flatten(space[key], entry, f"{name}'s {key!r}")


def fields(space: Any, name: str) -> Iterator[dict[str, Any]]:
    """The named parts of `space`, in the order in which it flattens."""
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, part in parts:
            yield from fields(part, f"{name}.{key}")
    elif isinstance(space, (spaces.Discrete, spaces.MultiDiscrete)):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        pairs = zip(np.ravel(space.start).tolist(), np.ravel(counts).tolist(), strict=True)
        choices = [{"start": start, "count": count} for start, count in pairs]
        yield {"name": name, "shape": space.shape, "choices": choices}
    else:
        shape = space.shape if isinstance(space, ARRAY_SPACES) else [flat_size(space)]
        yield {"name": name, "shape": [int(side) for side in shape]}


def unflatten_rows(space: Any, rows: np.ndarray) -> Any:
    """Fresh values of `space`: one array with a leading axis where it can be, else a list."""
    if isinstance(space, ARRAY_SPACES):
        return rows.astype(space.dtype).reshape(len(rows), *space.shape)
    if isinstance(space, spaces.Discrete):
        return (rows.argmax(axis=1) + space.start).tolist()
    return [spaces.unflatten(space, row.copy()) for row in rows]


class Observations:
    """Lays an observation out as its state, its achieved goal and its desired goal."""

    GOAL_KEYS = ("achieved_goal", "desired_goal")

    def __init__(self, space: Any) -> None:
        self.space = space
        self.array_shape = space.shape if isinstance(space, ARRAY_SPACES) else None
        self.keys: list[str] = []
        self.goal_dim = 0
        size = flat_size(space)
        if isinstance(space, spaces.Dict) and set(self.GOAL_KEYS) <= set(space.spaces):
            achieved, desired = (flat_size(space[key]) for key in self.GOAL_KEYS)
            if achieved != desired:
                raise Refusal(
                    f"achieved_goal has {achieved} numbers and desired_goal has {desired}, "
                    "but hindsight replay puts one in the place of the other"
                )
            self.goal_dim = achieved
            self.keys = [key for key in space.spaces if key not in self.GOAL_KEYS]
            self.keys += self.GOAL_KEYS
        self.state_dim = size - 2 * self.goal_dim

    def fields(self) -> list[dict[str, Any]]:
        if not isinstance(self.space, spaces.Dict):
            return list(fields(self.space, "observation"))
        keys = self.keys or self.space.spaces
        return [field for key in keys for field in fields(self.space[key], str(key))]

    def encode(self, value: Any) -> bytes:
        if type(value) is np.ndarray and value.shape == self.array_shape:
            return value.astype(np.float32, copy=False).tobytes()
        name = "the observation"
        if self.keys:
            return b"".join([flatten_entry(self.space, value, key, name) for key in self.keys])
        return flatten(self.space, value, name)


class Actions:
    """Reads the actions that the parent sends."""

    def __init__(self, space: Any) -> None:
        if not isinstance(space, (spaces.Box, spaces.Discrete)):
            raise Refusal(
                f"its actions are {space}; only Box and Discrete actions are supported, so wrap it "
                "in an ActionWrapper that takes one of those"
            )
        self.space: Any = space
        self.shape_as_sent = space.shape if space.dtype == np.float32 else None

    def describe(self) -> dict[str, Any]:
        if isinstance(self.space, spaces.Discrete):
            return {"discrete": int(self.space.n)}
        # As text, because JSON has no infinity.
        corners = (self.space.low, self.space.high)
        return {"box": [[repr(float(limit)) for limit in corner.flat] for corner in corners]}

    def format(self) -> dict[str, Any]:
        space = self.space
        if isinstance(space, spaces.Discrete):
            return {"start": int(space.start)}
        shape = None if len(space.shape) == 1 else space.shape
        return {"shape": shape, "whole": None if space.dtype.kind == "f" else space.dtype.name}

    def decode(self, data: bytes) -> Any:
        if self.shape_as_sent is not None:
            return np.ndarray(self.shape_as_sent, np.float32, data).copy()
        space = self.space
        if isinstance(space, spaces.Discrete):
            return space.start + int.from_bytes(data, "little")
        values = np.frombuffer(data, np.float32).reshape(space.shape)
        if space.dtype.kind != "f":
            values = np.rint(values)
        # A bound that was rounded to 32 bits can lie just outside the space.
        return np.asarray(np.minimum(np.maximum(values, space.low), space.high), space.dtype)
