"""Gymnasium tasks with actions of other shapes, masks and arguments."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Task(gym.Env):
    """Pays for the action whose numbers follow the sign that it shows. The best return is 0."""

    observation_space = spaces.Box(-1, 1, (1,))

    def __init_subclass__(cls):
        gym.register(f"{cls.__name__}-v0", cls, max_episode_steps=5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.deal(), self.info()

    def deal(self):
        self.is_up = self.np_random.random() < 0.5
        return np.float32([1 if self.is_up else -1])

    def info(self):
        return {}

    def step(self, action):
        assert self.action_space.contains(action), action
        error = self.error(action)
        return self.deal(), -error, False, False, {"error": error, "label": "text", **self.info()}


class Panel(Task):
    action_space = spaces.Dict(
        dials=spaces.MultiDiscrete([[3], [2]], start=[[-1], [5]]),
        more=spaces.Tuple([spaces.Discrete(2, start=7), spaces.MultiBinary(2)]),
    )

    def error(self, action):
        numbers = np.hstack([action["dials"].ravel(), *action["more"]])
        return np.sum(numbers != ([1, 5, 8, 0, 1] if self.is_up else [-1, 6, 7, 1, 1]))


class Sticks(Task):
    action_space = spaces.Dict(left=spaces.Box(0, 4, (1,)), right=spaces.Box(-2, 2, (), np.int32))

    def error(self, action):
        return abs(action["left"][0] - 1 - 2 * self.is_up) / 4 + (action["right"] != self.is_up)


class Closing(Task):
    """The best choices are often masked."""

    action_space = spaces.MultiDiscrete([3, 2])

    def __init__(self, mask="method"):
        self.where = mask
        if mask != "info":
            self.action_masks = self.mask

    def deal(self):
        self.allowed = [np.arange(count) <= self.np_random.integers(count) for count in (3, 2)]
        return super().deal()

    def mask(self):
        wrong = {"short": [1, 1], "shut": [0] * 5}
        return wrong.get(self.where, np.concatenate(self.allowed))

    def info(self):
        return {"action_mask": tuple(self.allowed)} if self.where == "info" else {}

    def error(self, action):
        assert all(allowed[choice] for allowed, choice in zip(self.allowed, action))
        return sum(allowed.sum() - 1 - choice for allowed, choice in zip(self.allowed, action))


class Bonus(gym.RewardWrapper):
    def __init__(self, env, amount, is_paid=True, cap=np.inf):
        super().__init__(env)
        self.amount = min(amount, cap) if is_paid else 0

    def reward(self, reward):
        return reward + self.amount
