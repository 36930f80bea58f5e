"""A change to MuJoCo tasks, for fine-tuning.toml."""

from typing import Any

import gymnasium as gym


class Gravity(gym.Wrapper):
    def __init__(self, env: Any, factor: float) -> None:
        super().__init__(env)
        env.unwrapped.model.opt.gravity[:] *= factor
