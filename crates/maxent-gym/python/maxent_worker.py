"""Serves Gymnasium environments, each in a numbered slot.

A request is a byte for the slot, a letter and its data. A reply is `=` and its data, or `!` and the
cause of a failure.
"""

import collections
import contextlib
import gc
import importlib
import importlib.util
import io
import json
import math
import os
import random
import struct
import sys
import traceback
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from maxent_goals import Judge
from maxent_spaces import Actions, Observations, Refusal

INSTALL_ROBOTICS = "`pip install -r requirements/robotics.txt`"
# Their environments keep all state in the instance, random generators included.
SHAREABLE_PACKAGES = ("gymnasium.envs.", "gymnasium_robotics.envs.")
# The reward, then terminated, truncated and success, which is 2 where the task does not say.
STEP_HEAD = struct.Struct("<f??B")


def make(task: str) -> Any:
    """The environment. Gymnasium-Robotics is slow to import, so it waits for an unknown id."""
    sys.path.insert(0, os.getcwd())
    try:
        return gym.make(task, disable_env_checker=True)
    except gym.error.UnregisteredEnv as error:
        if ":" in task:
            raise
        if importlib.util.find_spec("gymnasium_robotics") is None:
            raise Refusal(f"{error} The robot tasks need {INSTALL_ROBOTICS}.") from None
    # It prints release notes on import.
    with contextlib.redirect_stderr(io.StringIO()):
        importlib.import_module("gymnasium_robotics")
    try:
        return gym.make(task, disable_env_checker=True)
    except AssertionError as error:
        advice = (
            f"this MuJoCo may not suit Gymnasium-Robotics; {INSTALL_ROBOTICS} gives one that does"
        )
        raise RuntimeError(advice) from error


def transition_table(env: Any) -> dict[str, Any]:
    task, states, actions = env.unwrapped, env.observation_space, env.action_space
    finite = isinstance(states, gym.spaces.Discrete) and isinstance(actions, gym.spaces.Discrete)
    if not (finite and hasattr(task, "P")):
        raise Refusal(
            "it has no transition table; that takes Discrete observations and actions, "
            "and an attribute P as in Gymnasium's toy-text tasks"
        )
    first, count = int(states.start), int(states.n)

    def outcomes(state: int, action: int) -> list[tuple[float, int, float, bool]]:
        entry = f"P[{state}][{action}]"
        try:
            given = task.P[state][action]
            rows = [(float(p), int(to) - first, float(r), bool(end)) for p, to, r, end in given]
        except (LookupError, TypeError, ValueError):
            form = "(probability, next state, reward, terminated)"
            raise Refusal(f"{entry} must be a list of {form}") from None
        if not all(0 <= to < count and math.isfinite(p + r) for p, to, r, _ in rows):
            raise Refusal(f"{entry} has an unknown state or a number that is not finite: {given}")
        return rows

    choices = range(actions.start, actions.start + actions.n)
    initial = getattr(task, "initial_state_distrib", None)
    grid = getattr(task, "shape", (getattr(task, "nrow", 0), getattr(task, "ncol", 0)))
    is_grid = np.shape(grid) == (2,) and math.prod(grid) == count
    return {
        "outcomes": [[outcomes(first + s, action) for action in choices] for s in range(count)],
        "initial": None if initial is None else [float(share) for share in initial],
        "grid": [int(side) for side in grid] if is_grid else None,
    }


def unpack(result: Any, method: str, names: tuple[str, ...]) -> Any:
    if not (isinstance(result, (tuple, list)) and len(result) == len(names)):
        raise Refusal(f"{method} must return ({', '.join(names)})")
    return result


class Slot:
    """One environment, with the handlers of its requests."""

    env: Any = None

    def open(self, task: bytes) -> bytes:
        env = self.env = make(task.decode())
        self.observations = Observations(env.observation_space)
        self.actions = Actions(env.action_space)
        goal_dim = self.observations.goal_dim
        self.goals = Judge(env, goal_dim) if goal_dim else None
        limit = env.spec and env.spec.max_episode_steps
        spec = {
            "state_dim": self.observations.state_dim,
            "goal_dim": goal_dim,
            "actions": self.actions.describe(),
            "max_steps": int(limit) if limit else None,
            "knows_terminations": bool(self.goals and self.goals.terminated),
            # A user's module could wrap even those in something that is not.
            "shareable": b":" not in task
            and type(env.unwrapped).__module__.startswith(SHAREABLE_PACKAGES),
        }
        # What the imports built lives to the end: spare every collection the walk through it.
        gc.freeze()
        return json.dumps(spec).encode()

    def table(self, task: bytes) -> bytes:
        self.env = make(task.decode())
        return json.dumps(transition_table(self.env), allow_nan=False).encode()

    def reset(self, data: bytes) -> bytes:
        # Many tasks hand the seed to code that takes 32 bits, or draw from the global generators.
        seed = int.from_bytes(data, "little") % (2**31 - 1)
        random.seed(seed)
        np.random.seed(seed)
        observation, _ = unpack(self.env.reset(seed=seed), "reset", ("observation", "info"))
        return self.observations.encode(observation)

    def step(self, data: bytes) -> bytes:
        names = ("observation", "reward", "terminated", "truncated", "info")
        result = self.env.step(self.actions.decode(data))
        observation, reward, terminated, truncated, info = unpack(result, "step", names)
        numbers = self.observations.encode(observation)
        success = info.get("is_success", info.get("success"))
        success = None if success is None else bool(success)
        rewards = np.asarray(reward)
        if rewards.size != 1 or rewards.dtype.kind not in "biuf":
            raise Refusal(f"the reward must be one number, not {reward!r}")
        reward = rewards.astype(np.float32).item()
        head = STEP_HEAD.pack(reward, terminated, truncated, 2 if success is None else success)
        note = self.goals.note(numbers, info, terminated, success) if self.goals else b""
        return head + numbers + note

    def judge(self, data: bytes) -> bytes:
        assert self.goals
        return self.goals.judge(data)


def explain(error: BaseException) -> str:
    """The cause in one line, and then the frames of the task's own code that led to it."""
    if isinstance(error, gym.error.UnregisteredEnv):
        return f"{error} For a task of your own, name the module that registers it: module:ID."
    if isinstance(error, (Refusal, gym.error.Error)):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith("<maxent")]
    return f"{type(error).__name__}: {error}\n{''.join(report.format())}".rstrip()


def serve(receive: Callable[[], bytes], send: Callable[[bytes], None]) -> None:
    """Answers requests until the parent hangs up."""
    slots: dict[int, Slot] = collections.defaultdict(Slot)
    handlers = {
        b"O": Slot.open,
        b"T": Slot.table,
        b"R": Slot.reset,
        b"S": Slot.step,
        b"J": Slot.judge,
    }
    try:
        while request := receive():
            try:
                reply = b"=" + handlers[request[1:2]](slots[request[0]], request[2:])
            except (Exception, SystemExit) as error:  # noqa: BLE001 - the parent reports it
                reply = b"!" + explain(error).encode(errors="replace")
            send(reply)
    finally:
        for slot in slots.values():
            if slot.env is not None:
                slot.env.close()
