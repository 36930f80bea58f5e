"""Time Stable-Baselines3 or SBX, and print one line of JSON.

update    updates a second with replay sampling, and one action; compilation is left out
discrete  the same for DQN
pendulum  steps of Pendulum-v1, then an evaluation; imports and set-up are left out
save      saving and loading a model with its full replay buffer
reach     FetchReach-v4 with hindsight until 90% of 50 episodes succeed; evaluation is left out
walk      a task on the peer's defaults, until 5 episodes reach a return; evaluation is left out
sample    one batch of 256 from the hindsight buffer, on FetchPush-v4
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

# Observations, actions, hidden layers and batch, as in ../learner.rs.
SHAPES = {
    "small": (3, 1, [64, 64], 100),
    "medium": (28, 4, [256, 256], 256),
    "large": (28, 4, [512, 512, 512], 2048),
    "odd": (17, 3, [200, 117], 150),
    "batch-32": (28, 4, [256, 256], 32),
    "batch-4096": (28, 4, [256, 256], 4096),
}


class Noise(gym.Env):
    """Random observations and rewards."""

    def __init__(self, observations: int, actions: int) -> None:
        self.observation_space = gym.spaces.Box(-10, 10, (observations,), np.float32)
        self.action_space: Any = gym.spaces.Box(-1, 1, (actions,), np.float32)
        self.width = observations

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self.step(None)[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        numbers = self.np_random.standard_normal(self.width + 1, np.float32)
        return numbers[1:], float(numbers[0]), False, False, {}


def build(
    args: argparse.Namespace, policy: str, env: Any, hidden: list[int], **settings: Any
) -> Any:
    """SAC, or DQN for discrete actions."""
    module = __import__("sbx" if args.peer == "sbx" else "stable_baselines3")
    kind = module.DQN if isinstance(env.action_space, gym.spaces.Discrete) else module.SAC
    shape = {"net_arch": hidden}
    return kind(policy, env, seed=args.seed, device=args.device, policy_kwargs=shape, **settings)


def seconds_per_call(work: Callable[[], object], seconds: float) -> float:
    work()
    start, calls = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        work()
        calls += 1
    return (time.perf_counter() - start) / calls


def update(args: argparse.Namespace) -> dict[str, float]:
    observations, actions, hidden, batch = SHAPES[args.shape]
    env = Noise(observations, actions)
    if args.job == "discrete":
        env.action_space = gym.spaces.Discrete(actions)
    model = build(args, "MlpPolicy", env, hidden, batch_size=batch, learning_starts=10**9)
    model.learn(5000)
    burst = 2 if batch > 1000 and args.device == "cpu" else 50
    observation = np.zeros(observations, np.float32)

    def act() -> None:
        model.predict(observation, deterministic=True)

    def train() -> None:
        model.train(gradient_steps=burst, batch_size=batch)
        # Acting waits for the new weights, which JAX and CUDA compute in the background.
        act()

    train()
    seconds, act_us = seconds_per_call(train, 3) / burst, 1e6 * seconds_per_call(act, 0.3)
    return {"updates_per_s": 1 / seconds, "act_us": act_us}


def pendulum(args: argparse.Namespace) -> dict[str, float]:
    _, _, hidden, batch = SHAPES[args.shape]
    envs = make_vec_env("Pendulum-v1", args.envs)
    model = build(args, "MlpPolicy", envs, hidden, batch_size=batch, learning_rate=1e-3)
    start = time.perf_counter()
    model.learn(args.steps)
    seconds = time.perf_counter() - start
    evaluate_policy(model, envs, n_eval_episodes=args.episodes)
    return {"seconds": seconds, "evaluation_seconds": time.perf_counter() - start - seconds}


def save(args: argparse.Namespace) -> dict[str, float]:
    observations, actions, hidden, _ = SHAPES[args.shape]
    model = build(args, "MlpPolicy", Noise(observations, actions), hidden)
    for array in (model.replay_buffer.observations, model.replay_buffer.next_observations):
        array[:] = np.random.default_rng(0).standard_normal(array.shape, np.float32)
    with tempfile.TemporaryDirectory() as folder:

        def write() -> None:
            with open(f"{folder}/model", "wb") as first, open(f"{folder}/replay", "wb") as second:
                model.save(first)
                model.save_replay_buffer(second)
            # Ours also waits for the disk.
            os.sync()

        def read() -> None:
            type(model).load(f"{folder}/model").load_replay_buffer(f"{folder}/replay")

        saving, loading = (1e3 * seconds_per_call(work, 1) for work in (write, read))
    return {"save_ms": saving, "resume_ms": loading}


def hindsight_sac(args: argparse.Namespace, task: str, learning_starts: int) -> Any:
    return build(
        args,
        "MultiInputPolicy",
        gym.make(f"gymnasium_robotics:{task}"),
        [256, 256],
        replay_buffer_class=HerReplayBuffer,
        gamma=0.95,
        learning_rate=1e-3,
        learning_starts=learning_starts,
    )


def succeeds(model: Any, env: gym.Env, seed: int) -> bool:
    observation, info = env.reset(seed=seed)
    terminated = truncated = False
    while not (terminated or truncated):
        action, _ = model.predict(observation, deterministic=True)
        observation, _, terminated, truncated, info = env.step(action)
    return bool(info["is_success"])


def reach(args: argparse.Namespace) -> dict[str, float]:
    model = hindsight_sac(args, "FetchReach-v4", learning_starts=1000)
    judge, seconds, success = gym.make("FetchReach-v4"), 0.0, 0.0
    while success < 0.9 and model.num_timesteps < 20_000:
        start = time.perf_counter()
        model.learn(2000, reset_num_timesteps=False)
        seconds += time.perf_counter() - start
        success = sum(succeeds(model, judge, 10**6 + episode) for episode in range(50)) / 50
    return {"seconds": seconds, "steps": model.num_timesteps, "success_rate": success}


def walk(args: argparse.Namespace) -> dict[str, float]:
    kind = getattr(__import__("sbx"), "CrossQ" if args.peer == "crossq" else "SAC")
    model, judge = kind("MlpPolicy", args.task, seed=args.seed), make_vec_env(args.task)
    seconds, returns = 0.0, [-np.inf]
    while returns[-1] < args.wanted and seconds < args.seconds:
        start = time.perf_counter()
        model.learn(500, reset_num_timesteps=False)
        seconds += time.perf_counter() - start
        if model.num_timesteps % 5000 == 0 or seconds >= args.seconds:
            returns.append(float(np.mean(evaluate_policy(model, judge, n_eval_episodes=5)[0])))
    return {"seconds": seconds, "steps": model.num_timesteps, "mean_return": max(returns)}


def sample(args: argparse.Namespace) -> dict[str, float]:
    model = hindsight_sac(args, "FetchPush-v4", learning_starts=10**9)
    model.learn(2000)
    return {"us": 1e6 * seconds_per_call(lambda: model.replay_buffer.sample(256), 1)}


def main() -> None:
    jobs = {job.__name__: job for job in (update, pendulum, save, reach, walk, sample)}
    jobs["discrete"] = update
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("peer", choices=["sb3", "sbx", "crossq"])
    parser.add_argument("--shape", choices=SHAPES, default="small")
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--envs", type=int, default=1)
    parser.add_argument("--episodes", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--task")
    parser.add_argument("--return", dest="wanted", type=float)
    parser.add_argument("--seconds", type=float)
    args = parser.parse_args()
    print(json.dumps(jobs[args.job](args)))


if __name__ == "__main__":
    main()
