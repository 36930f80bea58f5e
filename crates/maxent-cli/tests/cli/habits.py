"""Gymnasium tasks with one habit each. A class is registered as its name + -v0."""

import fcntl
import os
import pathlib
import time

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Tank(gym.Env):
    """Keep a level at 0. Doing nothing costs about 0.5 a step."""

    observation_space = spaces.Box(-3, 3, (1,))
    action_space = spaces.Box(-1, 1, (1,))
    limit = 15

    def __init_subclass__(cls):
        gym.register(f"{cls.__name__}-v0", cls, max_episode_steps=cls.limit)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level = self.np_random.uniform(-1, 1)
        return self.observe(), {}

    def observe(self):
        return np.float32([self.level])

    def inflow(self, action):
        return action[0]

    def step(self, action):
        self.level = np.clip(self.level + self.inflow(action) / 4, -3, 3)
        return self.observe(), -abs(self.level), False, False, {}


class Endless(Tank):
    limit = 20_000

    def inflow(self, action):
        return action[0] + self.np_random.normal(0, 0.1)


class Unlimited(Tank):
    limit = None


class Plumbed(Tank):
    def __init__(self):
        self.gain = np.random.uniform(-1, 1)

    def inflow(self, action):
        return self.gain * action[0]


class Ageing(Tank):
    age = 0

    def reset(self, **options):
        self.age = min(self.age + 1, 20)
        return super().reset(**options)

    def step(self, action):
        return self.observe(), self.age, False, False, {}


class Exclusive(Tank):
    def __init__(self):
        self.valve = os.open("valve", os.O_CREAT)
        fcntl.flock(self.valve, fcntl.LOCK_EX | fcntl.LOCK_NB)


class Leaky(Tank):
    def inflow(self, action):
        if self.np_random.random() < 0.005:
            raise OSError("a pipe burst")
        return action[0]


class Brittle(Tank):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward - 1e30 * (abs(action[0]) == 1), *rest


class Stalls(Tank):
    """Its 40th step takes ten minutes."""

    steps = 0

    def inflow(self, action):
        self.steps += 1
        if self.steps == 40:
            pathlib.Path("stalled").touch()
            time.sleep(600)
        return action[0]


class Gauges(Tank):
    """Its fields are those that the file `gauges` lists."""

    def __init__(self):
        self.names = pathlib.Path("gauges").read_text().split()
        kinds = {
            "level": spaces.Box(-3, 3, ()),
            "action": spaces.Box(0, 9, (2, 2)),
            "side": spaces.Discrete(3, start=-1),
            "dials": spaces.MultiDiscrete([2, 3], start=[5, 0]),
        }
        self.observation_space = spaces.Dict([(n, kinds[n.lower()]) for n in self.names])

    def observe(self):
        side = int(np.sign(self.level))
        grid = np.arange(4).reshape(2, 2) * abs(self.level) / 2
        values = {"level": self.level, "action": grid, "side": side, "dials": [5 + (side > 0), 2]}
        return {name: values[name.lower()] for name in self.names}


class Lever(Gauges):
    action_space = spaces.Discrete(3, start=-1)

    def inflow(self, action):
        assert self.action_space.contains(action)
        return action


class Notches(Gauges):
    action_space = spaces.Box(-2, 2, (1, 2), np.int8)

    def inflow(self, action):
        assert self.action_space.contains(action)
        return action.sum() / 4


class Door(Tank):
    """It opens on a push that follows a pull, and nothing tells which came last."""

    action_space = spaces.Discrete(2)
    limit = 40

    def reset(self, **options):
        self.last = None
        return super().reset(**options)

    def observe(self):
        return np.float32([0])

    def step(self, action):
        opens, self.last = (self.last, action) == (0, 1), action
        return self.observe(), -1, opens, False, {"is_success": opens}


class Aimless(Tank):
    """It has goals, and no compute_reward."""

    keys = ("observation", "achieved_goal", "desired_goal")
    observation_space = spaces.Dict(dict.fromkeys(keys, Tank.observation_space))

    def observe(self):
        return dict(zip(self.keys, [[self.level], [self.level], [0.0]], strict=True))


class Overflow(Aimless):
    """Full inflow costs 20 and ends the episode, which compute_reward does not know."""

    def reset(self, **options):
        self.target = np.random.uniform(-1, 1)
        return super().reset(**options)

    def observe(self):
        return super().observe() | {"desired_goal": [self.target]}

    def compute_reward(self, achieved, desired, info):
        return -1.0 * (np.abs(achieved - desired)[..., 0] > 0.1)

    def step(self, action):
        observation, *_ = super().step(action)
        missed, spilled = abs(self.level - self.target) > 0.1, abs(action[0]) > 0.8
        return observation, -1.0 * missed - 20 * spilled, spilled, False, {"is_success": not missed}


def fetch():
    import gymnasium_robotics  # noqa: F401

    return gym.make("FetchReach-v4")


def kitchen():
    import gymnasium_robotics  # noqa: F401

    return gym.make("FrankaKitchen-v1", disable_env_checker=True)


gym.register("Standardised-v0", lambda: gym.wrappers.NormalizeObservation(Tank()))
gym.register("TenfoldFetch-v0", lambda: gym.wrappers.TransformReward(fetch(), lambda r: 10 * r))
gym.register("Kitchen-v0", kitchen)
