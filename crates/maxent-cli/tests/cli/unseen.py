"""Ten small tasks with the habits of real users. Ferry and Kiln are mistaken; the rest are valid."""

import random

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Tuple


def goal_space(observation, goal):
    return Dict(observation=observation, achieved_goal=goal, desired_goal=goal)


def goal_view(observation, achieved, desired):
    return {"observation": observation, "achieved_goal": achieved, "desired_goal": desired}


def distance(a, b):
    return np.linalg.norm(a - b, axis=-1)


class Gantry(gym.Env):
    """Returns the same two dicts on every call, and the arrays are views of one live buffer."""

    observation_space = goal_space(Box(-1, 1, (4,)), Box(-1, 1, (2,)))
    action_space = Box(-1, 1, (2,))

    def __init__(self):
        buffer = self.buffer = np.zeros(6, np.float32)
        self.position, self.velocity, self.target = buffer.reshape(3, 2)
        self.obs, self.info = goal_view(buffer[:4], self.position, self.target), {}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -(distance(achieved_goal, desired_goal) > 0.12).astype(np.float32)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.buffer[:] = self.np_random.uniform(-0.8, 0.8, 6)
        self.velocity[:] = 0
        self.info.clear()
        return self.obs, self.info

    def step(self, action):
        self.velocity += 0.6 * (action - self.velocity)
        np.clip(self.position + 0.12 * self.velocity, -1, 1, out=self.position)
        reward = self.compute_reward(self.position, self.target, self.info)
        self.info["is_success"] = reward == 0
        return self.obs, reward, False, False, self.info


class Courier(gym.Env):
    """A delivery pays 1 and draws the next address at once, so the observation that comes with
    the reward already shows another goal."""

    observation_space = goal_space(Box(0, 5, (2,), float), Box(0, 5, (2,), float))
    action_space = Box(-0.5, 0.5, (2,))

    def compute_reward(self, achieved_goal, desired_goal, info):
        return (distance(achieved_goal, desired_goal) < 0.4).astype(float)

    def next_address(self):
        self.address = self.van
        while distance(self.van, self.address) < 1.5:
            self.address = self.np_random.uniform(0.5, 4.5, 2)

    def observe(self):
        return goal_view(self.van.copy(), self.van.copy(), self.address.copy())

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.van = self.np_random.uniform(0, 5, 2)
        self.next_address()
        return self.observe(), {}

    def step(self, action):
        self.van = np.clip(self.van + action, 0, 5)
        reward = self.compute_reward(self.van, self.address, {})
        if reward:
            self.next_address()
        return self.observe(), reward, False, False, {}


class Plotter(gym.Env):
    """compute_reward is written for one pair: given a batch, it quietly returns one number.
    The task counts its own steps, and reports success only on the last one."""

    observation_space = goal_space(Box(-1, 1, (2,)), Box(-1, 1, (2,)))
    action_space = Box(-1, 1, (2,))

    def compute_reward(self, ag, g, _info):
        return 0 if np.linalg.norm(ag - g) < 0.12 else -1

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.pen, self.dot = self.np_random.uniform(-0.9, 0.9, (2, 2)).astype(np.float32)
        self.steps = 0
        return goal_view(self.pen, self.pen, self.dot), {}

    def step(self, action):
        self.pen = np.clip(self.pen + 0.14 * action, -1, 1).astype(np.float32)
        self.steps += 1
        reward = self.compute_reward(self.pen, self.dot, None)
        info = {"is_success": reward == 0} if self.steps == 35 else {}
        return goal_view(self.pen, self.pen, self.dot), reward, False, self.steps == 35, info


class Warehouse(gym.Env):
    """Goals are Discrete shelf numbers, as plain ints. Moves are looked up in a dict by the action,
    and starts come from the `random` module, which reset seeds for the whole process."""

    observation_space = goal_space(Box(0, 5, (2,), np.int64), Discrete(36))
    action_space = Discrete(4)

    def compute_reward(self, achieved_goal, desired_goal, info):
        return np.where(achieved_goal == desired_goal, 0.0, -1.0)

    def observe(self):
        return goal_view(np.array(divmod(self.shelf, 6)), self.shelf, self.wanted)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            random.seed(seed)
        self.shelf, self.wanted = random.sample(range(36), 2)
        return self.observe(), {}

    def step(self, action):
        down, right = {0: (-1, 0), 1: (1, 0), 2: (0, -1), 3: (0, 1)}[action]
        row, column = divmod(self.shelf, 6)
        self.shelf = 6 * min(max(row + down, 0), 5) + min(max(column + right, 0), 5)
        found = self.shelf == self.wanted
        reward = float(self.compute_reward(self.shelf, self.wanted, {}))
        return self.observe(), reward, found, False, {"is_success": found}


class Drone(gym.Env):
    """Pays for progress towards the goal, so compute_reward needs the previous position, which it
    takes from info: one dict, or a sequence of dicts for a batch."""

    observation_space = goal_space(Box(-2, 2, (3,), float), Box(-2, 2, (3,), float))
    action_space = Box(-1, 1, (3,))

    def compute_reward(self, achieved_goal, desired_goal, info):
        if isinstance(info, dict):
            before = info["previous"]
        else:
            before = np.array([each["previous"] for each in info])
        return 5 * (distance(before, desired_goal) - distance(achieved_goal, desired_goal))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.pad = self.np_random.uniform(-1.5, 1.5, (2, 3))
        return goal_view(self.position.copy(), self.position.copy(), self.pad.copy()), {}

    def step(self, action):
        info = {"previous": self.position}
        self.position = np.clip(self.position + 0.2 * action, -2, 2)
        info["is_success"] = np.float32(distance(self.position, self.pad) < 0.25)
        obs = goal_view(self.position.copy(), self.position.copy(), self.pad.copy())
        return obs, self.compute_reward(self.position, self.pad, info), False, False, info


class Shower(gym.Env):
    """The state is an array of one number, so the reward and `terminated` are such arrays too.
    Time running out is given as terminated, and step prints to standard output."""

    observation_space = Box(0, 100, (1,))
    action_space = Box(0, 10, (1,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.water, self.left = self.np_random.uniform(25, 45, 1), 40
        return self.water, {}

    def step(self, action):
        self.water = self.water + 0.2 * (15 + 6 * action - self.water)
        self.left -= 1
        done = (self.water > 55) | (self.left == 0)
        if done:
            print(f"Episode over, water at {self.water[0]:.1f} °C")
        return self.water, np.exp(-abs(self.water - 38) / 2), done, False, {}


class Tanks(gym.Env):
    """Takes a 2 x 2 action with one valve welded shut (low == high), and scales it in place.
    Observes a Tuple, and puts None, NaN, a set and a bound method in info."""

    observation_space = Tuple((Box(0, 2, (2, 1), float), Discrete(2, start=1)))
    action_space = Box(np.zeros((2, 2), np.float32), np.float32([[4, 0], [2, 4]]))

    def observe(self):
        return self.levels.reshape(2, 1).copy(), self.recipe

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.levels = self.np_random.uniform(0, 2, 2)
        self.recipe = int(self.np_random.integers(1, 3))
        return self.observe(), {}

    def step(self, action):
        action *= 0.1
        self.levels = np.clip(0.85 * self.levels + action[:, 0] - action[:, 1], 0, 2)
        wanted = (0.5, 1.0) if self.recipe == 1 else (1.5, 0.4)
        empty = set(np.flatnonzero(self.levels == 0))
        info = {"alarm": None, "purity": float("nan"), "empty": empty, "probe": self.observe}
        return self.observe(), -np.abs(self.levels - wanted).sum(), False, False, info


class Puck(gym.Env):
    """Shows position alone, and leaves speed to be read from frames that a wrapper stacks.
    Other wrappers rescale the action and add episode statistics, with wall-clock time, to info."""

    observation_space = Box(-3, 3, (1,))
    action_space = Box(-20, 20, (1,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.speed = self.np_random.uniform([-1, -0.1], [1, 0.1])
        return np.float32([self.x]), {}

    def step(self, action):
        self.speed += 0.004 * float(action[0])
        self.x += self.speed
        return np.float32([self.x]), 1 - abs(self.x) / 2, abs(self.x) > 2, False, {}


def stacked_puck():
    env = gym.wrappers.TimeLimit(Puck(), 50)
    env = gym.wrappers.RescaleAction(env, np.float32(0), np.float32(1))
    return gym.wrappers.RecordEpisodeStatistics(gym.wrappers.FrameStackObservation(env, 3))


class Ferry(Courier):
    """Invalid: achieved_goal is stored at reset and never updated, though the ferry moves and
    step pays by where it really is."""

    def observe(self):
        return goal_view(self.van.copy(), self.berth.copy(), self.address.copy())

    def reset(self, seed=None, options=None):
        gym.Env.reset(self, seed=seed)
        self.van = self.berth = self.np_random.uniform(0, 5, 2)
        self.next_address()
        return self.observe(), {}

    def step(self, action):
        self.van = np.clip(self.van + action, 0, 5)
        reward = self.compute_reward(self.van, self.address, {})
        return self.observe(), reward, False, False, {"is_success": reward == 1}


class Kiln(gym.Env):
    """Invalid: reset forgets the clock, so every episode after the first ends on its first step,
    before the heater has had any effect on the reward."""

    observation_space = Box(-3, 3, (2,), float)
    action_space = Box(-1, 1, (1,))

    def __init__(self):
        self.minute = 0

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.error, self.heat = self.np_random.uniform(-1, 1), 0.0
        return np.array([self.error, self.heat]), {}

    def step(self, action):
        self.error = np.clip(self.error + 0.2 * self.heat, -3, 3)
        self.heat = float(action[0])
        self.minute += 1
        return np.array([self.error, self.heat]), -abs(self.error), self.minute >= 50, False, {}


gym.register("Gantry-v0", Gantry, max_episode_steps=40)
gym.register("Courier-v0", Courier, max_episode_steps=60)
gym.register("Plotter-v0", Plotter)
gym.register("Warehouse-v0", Warehouse, max_episode_steps=25)
gym.register("Drone-v0", Drone, max_episode_steps=30)
gym.register("Shower-v0", Shower)
gym.register("Tanks-v0", Tanks, max_episode_steps=30)
gym.register("Puck-v0", stacked_puck)
gym.register("Ferry-v0", Ferry, max_episode_steps=40)
gym.register("Kiln-v0", Kiln)
