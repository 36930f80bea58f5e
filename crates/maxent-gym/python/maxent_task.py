"""Calls a Gymnasium environment as its authors may have written it."""

from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from maxent_make import seed_globals
from maxent_spaces import Refusal

WRONG_STEP = (
    "step must return (observation, reward, terminated, truncated, info). Gym's older `done` "
    "is now `terminated` where the task has ended, and `truncated` at a time limit"
)
PLAIN_NUMBERS = (float, np.float32, int)
LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def layers(env: Any) -> Iterator[Any]:
    """Its wrappers from the outside in, and then the environment itself."""
    yield env
    if isinstance(env, gym.Wrapper):
        yield from layers(env.env)


def time_limits(env: Any) -> list[Any]:
    return [layer for layer in layers(env) if isinstance(layer, gym.wrappers.TimeLimit)]


def objection(env: Any) -> str | None:
    """Why a policy that was trained on `env` would see other inputs wherever it is used."""
    for layer in layers(env):
        if "obs_rms" in vars(layer) and getattr(layer, "update_running_mean", True):
            return (
                f"the task's {type(layer).__name__} scales observations by running statistics, "
                "which a saved or exported policy would lack. Remove it: maxent standardises its "
                "inputs itself, and keeps those statistics in the policy"
            )
    return None


def reset(env: Any, seed: int) -> tuple[Any, Any]:
    """The first observation and its info. Many tasks draw from the global generators."""
    seed_globals(seed)
    try:
        result = env.reset(seed=seed)
    except TypeError as error:
        if "reset() got an unexpected keyword" not in str(error):
            raise
        raise Refusal(f"{error}; define it as reset(self, *, seed=None, options=None)") from None
    if not (isinstance(result, (tuple, list)) and len(result) == 2):
        raise Refusal("reset must return (observation, info)")
    return result[0], result[1]


def step(env: Any, action: Any) -> tuple[Any, float, Any, Any, Mapping[str, Any]]:
    """The observation, the reward, terminated, truncated and the info."""
    try:
        result = env.step(action)
    except ValueError as error:
        # A wrapper has tried to take the result apart.
        if "values to unpack (expected 5" not in str(error):
            raise
        raise Refusal(f"{WRONG_STEP} ({error})") from None
    if not (isinstance(result, (tuple, list)) and len(result) == 5):
        raise Refusal(WRONG_STEP)
    observation, reward, terminated, truncated, info = result
    if type(info) is not dict and not isinstance(info, Mapping | None):
        raise Refusal(f"the info of a step must be a dict, not {info!r}; return {{}} for none")
    return observation, as_float32(reward), terminated, truncated, info or {}


def as_float32(reward: Any) -> float:
    """A number that fits 32 bits, or an infinity."""
    if isinstance(reward, PLAIN_NUMBERS) and abs(number := float(reward)) < LARGEST_FLOAT32:
        return number
    rewards = np.asarray(reward)
    if rewards.size != 1 or rewards.dtype.kind not in "biuf":
        raise Refusal(f"the reward must be one number, not {reward!r}")
    return float(rewards.astype(np.float32).item())
