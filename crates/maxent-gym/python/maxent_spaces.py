"""Converts between Gymnasium's observations and flat 32-bit numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

MOST_NUMBERS = 1 << 20
MASK = "action_mask"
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


def leaves(space: Any, name: str) -> Iterator[tuple[str, Any]]:
    """The spaces inside any dictionaries and tuples, by path and in the order of flattening."""
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, part in parts:
            yield from leaves(part, f"{name}.{key}")
    else:
        yield name, space


def choices(space: Any) -> list[dict[str, int]]:
    """The values that each element of a Discrete or a MultiDiscrete can take."""
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    pairs = zip(np.ravel(space.start).tolist(), np.ravel(counts).tolist(), strict=True)
    return [{"start": start, "count": count} for start, count in pairs]


def field(name: str, space: Any) -> dict[str, Any]:
    if isinstance(space, (spaces.Discrete, spaces.MultiDiscrete)):
        return {"name": name, "shape": space.shape, "choices": choices(space)}
    shape = space.shape if isinstance(space, ARRAY_SPACES) else [flat_size(space)]
    return {"name": name, "shape": [int(side) for side in shape]}


def unflatten_rows(space: Any, rows: np.ndarray) -> Any:
    """Fresh values of `space`: one array with a leading axis where it can be, else a list."""
    if isinstance(space, ARRAY_SPACES):
        return rows.astype(space.dtype).reshape(len(rows), *space.shape)
    if isinstance(space, spaces.Discrete):
        return (rows.argmax(axis=1) + space.start).tolist()
    return [spaces.unflatten(space, row.copy()) for row in rows]


class Observations:
    """Lays an observation out as its state, any action mask, its achieved goal and its desired goal."""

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

    def fields(self, mask_dim: int) -> list[dict[str, Any]]:
        is_dict = isinstance(self.space, spaces.Dict)
        named = self.space.spaces if is_dict else {"observation": self.space}
        groups = [list(leaves(named[key], str(key))) for key in self.keys or named]
        if mask_dim:
            groups = [
                [(f"observation.{MASK}" if name == MASK else name, leaf) for name, leaf in group]
                for group in groups
            ]
            groups.insert(-2 if self.keys else len(groups), [(MASK, spaces.MultiBinary(mask_dim))])
        return [field(*leaf) for group in groups for leaf in group]

    def with_mask(self, encoded: bytes, mask: bytes) -> bytes:
        return encoded[: 4 * self.state_dim] + mask + encoded[4 * self.state_dim :]

    def encode(self, value: Any) -> bytes:
        if type(value) is np.ndarray and value.shape == self.array_shape:
            return value.astype(np.float32, copy=False).tobytes()
        name = "the observation"
        if self.keys:
            return b"".join([flatten_entry(self.space, value, key, name) for key in self.keys])
        return flatten(self.space, value, name)

    def decode(self, numbers: list[float]) -> tuple[Any, np.ndarray]:
        """The observation that was laid out as `numbers`, and the mask among them."""
        mask_end = len(numbers) - 2 * self.goal_dim
        mask = np.array(numbers[self.state_dim : mask_end], np.int8)
        flat = np.array(numbers[: self.state_dim] + numbers[mask_end:], np.float32)
        if not self.keys:
            return spaces.unflatten(self.space, flat), mask
        in_order = spaces.Tuple(self.space[key] for key in self.keys)
        return dict(zip(self.keys, spaces.unflatten(in_order, flat), strict=True)), mask
