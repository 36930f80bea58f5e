"""Time SAC in Stable-Baselines3 or SBX, and print one line of JSON.

update    updates a second with replay sampling, and one action; compilation is left out
pendulum  10,000 steps of Pendulum-v1; imports and set-up are left out
reach     FetchReach-v4 with hindsight until 90% of 50 episodes succeed; evaluation is left out
sample    one batch of 256 from the hindsight buffer, on FetchPush-v4
"""

import argparse
import json
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

# Observations, actions, hidden layers and batch, as in ../learner.rs.
SHAPES = {
    "small": (3, 1, [64, 64], 100),
    "medium": (28, 4, [256, 256], 256),
    "large": (28, 4, [512, 512, 512], 2048),
}


class Noise(gym.Env):
    """Random observations and rewards."""

    def __init__(self, observations: int, actions: int) -> None:
        self.observation_space = gym.spaces.Box(-10, 10, (observations,), np.float32)
        self.action_space = gym.spaces.Box(-1, 1, (actions,), np.float32)
        self.width = observations

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self.step(None)[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        numbers = self.np_random.standard_normal(self.width + 1, np.float32)
        return numbers[1:], float(numbers[0]), False, False, {}


def sac(args: argparse.Namespace, policy: str, env: Any, hidden: list[int], **settings: Any) -> Any:
    module = __import__("sbx" if args.peer == "sbx" else "stable_baselines3")
    shape = {"net_arch": hidden}
    return module.SAC(
        policy, env, seed=args.seed, device=args.device, policy_kwargs=shape, **settings
    )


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
    model = sac(args, "MlpPolicy", env, hidden, batch_size=batch, learning_starts=10**9)
    model.learn(5000)
    burst = 2 if args.shape == "large" and args.device == "cpu" else 50
    observation = np.zeros(observations, np.float32)

    def act() -> None:
        model.predict(observation, deterministic=True)

    def train() -> None:
        model.train(gradient_steps=burst, batch_size=batch)
        # Acting waits for the new weights, which JAX and CUDA compute in the background.
        act()

    train()
    rate = burst / seconds_per_call(train, 3)
    return {"updates_per_s": rate, "act_us": 1e6 * seconds_per_call(act, 0.3)}


def pendulum(args: argparse.Namespace) -> dict[str, float]:
    _, _, hidden, batch = SHAPES[args.shape]
    model = sac(args, "MlpPolicy", "Pendulum-v1", hidden, batch_size=batch, learning_rate=1e-3)
    start = time.perf_counter()
    model.learn(args.steps)
    seconds = time.perf_counter() - start
    mean, _ = evaluate_policy(model, Monitor(gym.make("Pendulum-v1")), n_eval_episodes=20)
    return {"seconds": seconds, "mean_return": float(np.mean(mean))}


def hindsight_sac(args: argparse.Namespace, task: str, learning_starts: int) -> Any:
    return sac(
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


def sample(args: argparse.Namespace) -> dict[str, float]:
    model = hindsight_sac(args, "FetchPush-v4", learning_starts=10**9)
    model.learn(2000)
    return {"us": 1e6 * seconds_per_call(lambda: model.replay_buffer.sample(256), 1)}


def main() -> None:
    jobs = {job.__name__: job for job in (update, pendulum, reach, sample)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("peer", choices=["sb3", "sbx"])
    parser.add_argument("--shape", choices=SHAPES, default="small")
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    print(json.dumps(jobs[args.job](args)))


if __name__ == "__main__":
    main()
