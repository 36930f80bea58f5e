"""What a user sees of an episode: the numbers in its infos, and its frames."""

import json
import math
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from maxent_make import NO_RENDERER
from maxent_spaces import Refusal

MOST_NAMES = 32
NUMBERS = (float, int, np.floating, np.integer, np.bool_)
# These have metrics of their own.
SUCCESS = ("is_success", "success")
USUAL_FRAME_RATE = 30
# Frames a second, the height and the width.
FRAME_HEAD = struct.Struct("<dII")


class Numbers:
    """The last value, the sum and the count of each number in one episode's infos."""

    def __init__(self) -> None:
        self.seen: dict[str, list[float]] = {}

    def add(self, info: Mapping[Any, Any]) -> None:
        for name, value in info.items():
            if not isinstance(value, NUMBERS):
                continue
            if seen := self.seen.get(name):
                seen[0] = value = float(value)
                seen[1] += value
                seen[2] += 1
            elif isinstance(name, str) and name not in SUCCESS and len(self.seen) < MOST_NAMES:
                self.seen[name] = [float(value), float(value), 1]

    def encode(self) -> bytes:
        named = [
            pair
            for name, (last, total, count) in self.seen.items()
            for pair in ((name, last), (f"{name}.mean", total / count))
        ]
        return json.dumps([pair for pair in named if math.isfinite(pair[1])]).encode()


def render(env: Any) -> bytes:
    try:
        picture = np.asarray(env.render())
    except NotImplementedError:
        raise Refusal(NO_RENDERER) from None
    if picture.ndim != 3 or picture.shape[2] not in (3, 4) or picture.dtype.kind not in "iu":
        raise Refusal(f"{NO_RENDERER}; it gave {picture.dtype} of shape {picture.shape}")
    rate = env.metadata.get("render_fps") or USUAL_FRAME_RATE
    return FRAME_HEAD.pack(rate, *picture.shape[:2]) + picture[..., :3].astype(np.uint8).tobytes()
