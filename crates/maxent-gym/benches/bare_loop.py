"""Prints the steps a second of a plain loop: python bare_loop.py ID STEPS"""

import sys
import time

import gymnasium as gym
import gymnasium_robotics

gym.register_envs(gymnasium_robotics)
env = gym.make(sys.argv[1], disable_env_checker=True)
env.action_space.seed(0)
actions = [env.action_space.sample() for _ in range(int(sys.argv[2]))]

terminated, truncated = True, True
started = time.perf_counter()
for index, action in enumerate(actions):
    if terminated or truncated:
        env.reset(seed=index)
    _, _, terminated, truncated, _ = env.step(action)
print(len(actions) / (time.perf_counter() - started))
