"""Reads the actions that the parent sends, and finds out which are allowed."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from maxent_spaces import MASK, MOST_NUMBERS, Refusal, choices, leaves

CHOICE_SPACES = (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def parts_of(space: Any) -> list[dict[str, int]]:
    if isinstance(space, spaces.MultiBinary):
        return [{"start": 0, "count": 2}] * int(np.prod(space.shape))
    return [] if isinstance(space, spaces.Box) else choices(space)


class Actions:
    """An action is the numbers of all its boxes, or a choice in each of its parts, end to end."""

    def __init__(self, space: Any) -> None:
        self.space, self.leaves = space, dict(leaves(space, "action"))
        for name, leaf in self.leaves.items():
            if not isinstance(leaf, (spaces.Box, *CHOICE_SPACES)):
                raise Refusal(
                    f"its `{name}` is {leaf}; wrap it in an ActionWrapper that takes a Box, a "
                    "Discrete, a MultiDiscrete or a MultiBinary"
                )
        boxes = [name for name, leaf in self.leaves.items() if isinstance(leaf, spaces.Box)]
        if boxes and (others := [name for name in self.leaves if name not in boxes]):
            raise Refusal(
                f"its actions mix continuous parts (`{boxes[0]}`) with discrete ones "
                f"(`{others[0]}`); wrap it in an ActionWrapper that takes one kind only"
            )
        self.counts = [part["count"] for leaf in self.leaves.values() for part in parts_of(leaf)]
        if sum(self.counts) > MOST_NUMBERS:
            raise Refusal(
                f"{space} has {sum(self.counts)} choices, over the limit of {MOST_NUMBERS}"
            )
        self.is_as_sent = isinstance(space, spaces.Box) and space.dtype == np.float32

    def describe(self) -> dict[str, Any]:
        if isinstance(self.space, spaces.Discrete):
            return {"discrete": self.counts[0]}
        if self.counts:
            return {"multi_discrete": self.counts}
        boxes = self.leaves.values()
        corners = [box.low for box in boxes], [box.high for box in boxes]
        # As text, because JSON has no infinity.
        return {
            "box": [[repr(float(end)) for box in corner for end in box.flat] for corner in corners]
        }

    def fields(self) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "shape": [int(side) for side in leaf.shape],
                "whole": None if leaf.dtype.kind == "f" else leaf.dtype.name,
                "starts": [part["start"] for part in parts_of(leaf)],
            }
            for name, leaf in self.leaves.items()
        ]

    def decode(self, data: bytes) -> Any:
        if self.is_as_sent:
            return np.ndarray(self.space.shape, np.float32, data).copy()
        if isinstance(self.space, spaces.Discrete):
            return self.space.start + int.from_bytes(data, "little")
        return assemble(self.space, iter(memoryview(data).cast("I" if self.counts else "f")))


def assemble(space: Any, numbers: Iterator[Any]) -> Any:
    """A value of `space`, from as many of `numbers` as it takes."""
    if isinstance(space, spaces.Dict):
        return {key: assemble(part, numbers) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(assemble(part, numbers) for part in space.spaces)
    if isinstance(space, spaces.Discrete):
        return space.start + next(numbers)
    values = np.fromiter(numbers, np.float64, int(np.prod(space.shape))).reshape(space.shape)
    if not isinstance(space, spaces.Box):
        return np.asarray(values + getattr(space, "start", 0), space.dtype)
    if space.dtype.kind != "f":
        values = np.rint(values)
    # A bound that was rounded to 32 bits can lie just outside the space.
    return np.asarray(np.minimum(np.maximum(values, space.low), space.high), space.dtype)


class Masks:
    """Reads the mask from `action_masks()`, or else from the info or the observation."""

    def __init__(self, env: Any, actions: Actions) -> None:
        self.space, self.size = actions.space, sum(actions.counts)
        self.method = None
        with contextlib.suppress(AttributeError):
            self.method = env.get_wrapper_attr("action_masks")

    def find(self, observation: Any, info: Any) -> Any:
        if callable(self.method):
            return self.method()
        holders = (one for one in (info, observation) if isinstance(one, Mapping) and MASK in one)
        return next(holders, {}).get(MASK)

    def encode(self, observation: Any, info: Any, has_ended: bool) -> bytes:
        # Other libraries never ask once an episode is over, so tasks need not expect it.
        mask = None
        with contextlib.suppress(*[Exception] if has_ended else []):
            mask = self.find(observation, info)
        if mask is None:
            return np.ones(self.size, np.float32).tobytes()
        with contextlib.suppress(KeyError, TypeError, ValueError):
            if (flat := flat_mask(self.space, mask)).size == self.size:
                return flat.tobytes()
        raise Refusal(
            f"its action mask is {mask!r:.200}, but {self.space} needs {self.size} booleans: one "
            "for each choice, true if that is allowed, with the parts end to end"
        )


def flat_mask(space: Any, mask: Any) -> np.ndarray:
    if isinstance(mask, Mapping) and isinstance(space, spaces.Dict):
        return np.concatenate([flat_mask(part, mask[key]) for key, part in space.spaces.items()])
    if isinstance(mask, (list, tuple)) and mask and np.iterable(mask[0]):
        return np.concatenate([np.asarray(part, np.float32).ravel() for part in mask])
    return np.asarray(mask, np.float32).ravel()
