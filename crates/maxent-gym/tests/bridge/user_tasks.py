"""Environments as users write them, good and bad. Each class is registered as its name + -v0."""

import ctypes
import enum
import os
import random
import signal
import subprocess
import time

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Task(gym.Env):
    observation_space: spaces.Space = spaces.Box(-np.inf, np.inf, (1,))
    action_space: spaces.Space = spaces.Discrete(2)

    def __init_subclass__(cls):
        gym.register(f"{cls.__name__}-v0", cls, max_episode_steps=20)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def observe(self):
        return np.zeros(1)

    def step(self, action):
        return self.observe(), 0.0, False, False, {"unused": object()}


class Noisy(Task):
    """Prints, reads stdin, and draws from the global generator."""

    def observe(self):
        print("noise from Python")
        os.write(1, b"noise from native code\n")
        assert os.read(0, 1) == b""
        return np.random.uniform(size=1)


class Shifted(Task):
    observation_space = spaces.Discrete(3, start=-1)
    action_space = spaces.Discrete(4, start=-1)

    def observe(self):
        return -1

    def step(self, action):
        return action, np.array([action]), np.False_, False, {"success": action == 1}


class Grid(Task):
    observation_space = spaces.Box(0, 255, (2, 2), np.uint8)
    action_space = spaces.Box(0, 9, (2, 2), np.int64)

    def observe(self):
        return np.zeros((2, 2), np.uint8)

    def step(self, action):
        assert self.action_space.contains(action)
        return action.astype(np.uint8).T, 0, False, False, {}


class Precise(Task):
    action_space = spaces.Box(-0.1, 0.1, (1,), np.float64)

    def step(self, action):
        return action, float(self.action_space.contains(action)), False, False, {}


class Nested(Task):
    observation_space = spaces.Dict(
        {
            "a": spaces.Tuple((spaces.Discrete(2), spaces.MultiBinary(2))),
            "b": spaces.MultiDiscrete([2, 3]),
            "c": spaces.Box(0, 9, ()),
        }
    )

    def observe(self):
        return {"c": 7.0, "b": np.array([0, 2]), "a": (1, [1, 0])}


class Sequences(Task):
    observation_space = spaces.Sequence(spaces.Discrete(2))


class Huge(Task):
    observation_space = spaces.Discrete(2**40)


class Mixed(Task):
    action_space = spaces.Dict(force=spaces.Box(-1, 1, (1,)), gear=spaces.Discrete(2))


class Unbounded(Task):
    action_space = spaces.Box(-np.inf, np.inf, (1,))


class WrongSize(Task):
    observation_space = spaces.Box(-1, 1, (3,))


class OldStyle(Task):
    def reset(self, *, seed=None, options=None):
        return self.observe()


class OldStep(Task):
    def step(self, action):
        return self.observe(), 0.0, False, {}


class NoOptions(Task):
    def reset(self, seed=None):
        return self.observe(), {}


class NoInfo(Task):
    def step(self, action):
        return self.observe(), 1.0, False, False, [] if action else None


class DrawnOnce(Task):
    """Draws from every generator that nobody has seeded."""

    observation_space = spaces.Box(0, 1, (5,))
    on_import = np.random.rand()

    def __init__(self):
        fresh = np.random.default_rng().random()
        self.drawn = [self.on_import, random.random(), fresh, self.np_random.random()]
        self.drawn.append(self.observation_space.sample()[0])

    def observe(self):
        return self.drawn


class Sticky(gym.Wrapper):
    """Half of the time it turns the action to the left."""

    def step(self, action):
        return super().step((action + 1) % 4 if self.np_random.random() < 0.5 else action)


def lake(wrap, **options):
    return lambda: wrap(gym.make("FrozenLake-v1", **options))


gym.register("PaidLake-v0", lake(lambda env: gym.wrappers.TransformReward(env, lambda r: r - 0.1)))
gym.register("StickyLake-v0", lake(Sticky))
gym.register("WatchedLake-v0", lake(gym.wrappers.RecordEpisodeStatistics, map_name="8x8"))
gym.register("FickleTaxi-v0", lambda: gym.make("Taxi-v4", fickle_passenger=True))


class Raises(Task):
    def step(self, action):
        return self.observe(), 1 / int(action), False, False, {}


class Dies(Task):
    """Action 1 kills it, and leaves a forked child that holds copies of all its files."""

    def step(self, action):
        if action == 0:
            return super().step(action)
        if os.fork() == 0:
            time.sleep(600)
        os.kill(os.getpid(), signal.SIGKILL)


class NeverStarts(Task):
    def __init__(self):
        time.sleep(600)


class Hangs(Task):
    """Observes its own process and one that it started. Action 1 never returns."""

    observation_space = spaces.Box(0, np.inf, (2,))

    def __init__(self):
        self.helper = subprocess.Popen(["sleep", "600"])

    def observe(self):
        return [os.getpid(), self.helper.pid]

    def step(self, action):
        while action == 1:
            ctypes.PyDLL(None).sleep(600)  # holds the interpreter's lock
        return super().step(action)


class Closes(Task):
    def close(self):
        os.mkdir(os.environ["CLOSED_MARK"])


class Threads(Task):
    def observe(self):
        return [int(os.environ["OMP_NUM_THREADS"])]


def goal_space(goal):
    return spaces.Dict({"observation": goal, "achieved_goal": goal, "desired_goal": goal})


class NoRule(Task):
    """A point in the plane, moved towards a goal."""

    observation_space = goal_space(spaces.Box(-9, 9, (2,), np.float64))
    action_space = spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        self.position, self.goal = np.zeros(2), np.array([1.0, 0.0])
        return super().reset(seed=seed)

    def observe(self):
        here = self.position
        return {"observation": here, "achieved_goal": here, "desired_goal": self.goal}

    def step(self, action):
        self.position = self.position + action
        info = self.describe(action)
        reward = self.reward(info)
        return self.observe(), reward, self.ends(reward), False, info

    def describe(self, action):
        return {"bump": bool(action[1] > 0.9), "extras": {"speed": action}, "log": object()}

    def reward(self, info):
        return self.compute_reward(self.position, self.goal, info)

    def ends(self, reward):
        return False


def misses(achieved, desired):
    return 1.0 * (np.linalg.norm(achieved - desired, axis=-1) > 0.5)


class Single(NoRule):
    """Pays -1 for a miss and -0.5 for a bump. So do its subclasses, each in its own way."""

    def compute_reward(self, achieved, desired, info):
        return -float(np.linalg.norm(achieved - desired) > 0.5) - 0.5 * info["bump"]


class BatchOnly(NoRule):
    def reward(self, info):
        return self.compute_reward(self.position[None], self.goal[None], np.array([info]))[0]

    def compute_reward(self, achieved, desired, infos):
        bumps = [info["bump"] for info in infos.tolist()]
        return -1.0 * (np.linalg.norm(achieved - desired, axis=1) > 0.5) - 0.5 * np.array(bumps)


class WantsList(NoRule):
    """Observes the number of calls, and writes to its arguments."""

    calls = 0

    def observe(self):
        return super().observe() | {"observation": [self.calls, 0]}

    def reward(self, info):
        return self.compute_reward(self.position.copy(), self.goal, dict(info))

    def compute_reward(self, achieved, desired, info):
        self.calls += 1
        achieved -= desired
        bump = [one.pop("bump") for one in info] if isinstance(info, list) else info.pop("bump")
        return -misses(achieved, 0) - 0.5 * np.array(bump)


class ForgetsInfo(NoRule):
    def compute_reward(self, achieved, desired, info):
        return -misses(achieved, desired) - 0.5 * (isinstance(info, dict) and info["bump"])


class WrongWhenLarge(NoRule):
    def compute_reward(self, achieved, desired, info):
        if isinstance(info, dict):
            return -misses(achieved, desired) - 0.5 * info["bump"]
        rewards = -misses(achieved, desired) - 0.5 * np.array([one["bump"] for one in info])
        rewards[64:] = -1
        return rewards


class EndsOnSuccess(NoRule):
    """Has no compute_terminated. It also ends in a crash, below y = -0.5."""

    def compute_reward(self, achieved, desired, info):
        return -misses(achieved, desired)

    def ends(self, reward):
        return reward == 0 or self.position[1] < -0.5


class SaysWhenItEnds(EndsOnSuccess):
    def compute_terminated(self, achieved, desired, info):
        return bool(np.linalg.norm(achieved - desired) <= 0.5)


class Colour(enum.Enum):
    RED = 1


class RichInfo(NoRule):
    def describe(self, action):
        return {
            "cell": (1, 2),
            "costs": {3: np.float32(0.1), "$": {"a\nb"}},
            "mask": np.ones((2, 0), bool),
            "flag": np.True_,
            "colour": Colour.RED,
            "frame": np.zeros((100, 100)),
        }

    def compute_reward(self, achieved, desired, info):
        assert info["cell"] == (1, 2) and info["costs"] == {3: np.float32(0.1), "$": {"a\nb"}}
        assert info["mask"].shape == (2, 0) and info["mask"].dtype == bool and not ~info["flag"]
        return np.nan if desired[0] < 0 else float(desired[0] > 5 and info["colour"] == Colour.RED)


class Bits(Task):
    observation_space = goal_space(spaces.MultiBinary(4))
    action_space = spaces.Discrete(4)
    goal = np.ones(4, np.int8)

    def reset(self, *, seed=None, options=None):
        self.bits = np.zeros(4, np.int8)
        return super().reset(seed=seed)

    def observe(self):
        return {"observation": self.bits, "achieved_goal": self.bits, "desired_goal": self.goal}

    def step(self, action):
        self.bits[action] ^= 1
        reward = self.compute_reward(self.bits, self.goal, None)
        return self.observe(), reward, reward == 0, False, {"is_success": reward == 0}

    def compute_reward(self, achieved, desired, info):
        return -1.0 * (achieved ^ desired).any(axis=-1)


class Floors(Task):
    """Any floor at or above the goal will do."""

    observation_space = goal_space(spaces.Discrete(3, start=1))

    def compute_reward(self, achieved, desired, info):
        return achieved if achieved >= desired else -1
