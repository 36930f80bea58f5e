"""Time maxent beside its peers, and print a Markdown table.

    pip install -r requirements/peers.txt
    python benches/compare.py            every CPU row but `walk`
    python benches/compare.py ROW...     some of them
    python benches/compare.py walk       the time to walk, which takes hours
    python benches/compare.py gpu        WGPU beside SBX on CUDA, which needs jax[cuda]

The sides take turns, and each figure is the median of the rounds. Let nothing else run meanwhile.
"""

import argparse
import itertools
import json
import operator
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from sklearn.mixture import GaussianMixture

REPOSITORY = Path(__file__).resolve().parents[1]
MAXENT = Path(os.environ.get("CARGO_TARGET_DIR", REPOSITORY / "target")) / "release" / "maxent"
EQUAL_WORK = "--textbook --lr 1e-3"
SMALL = f"pendulum --steps 10000 --hidden 64,64 --batch 100 {EQUAL_WORK}"
MEDIUM = f"pendulum --steps 4000 --hidden 256,256 --batch 256 {EQUAL_WORK}"
SHAPES = {
    "small": "64×64, batch 100",
    "medium": "256×256, batch 256",
    "large": "3×512, batch 2,048",
    "odd": "200×117, batch 150",
    "batch-32": "256×256, batch 32",
    "batch-4096": "256×256, batch 4,096",
}
DEFAULT_LEARNERS = {"walker": "17 observations, 6 actions", "humanoid": "348 and 17"}
WALKING_RETURN = 3000
# A peer is stopped once it has taken this many times as long as we did.
PATIENCE = 10

Result = dict[str, Any]
Side = Callable[[], Result]
Rows = Iterator[list[str]]


def run(*command: object) -> list[Result]:
    """The lines of JSON that a command prints."""
    words = [str(word) for word in command]
    variables = {**os.environ, "MAXENT_PYTHON": sys.executable}
    done = subprocess.run(
        words, cwd=REPOSITORY, env=variables, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def bench(name: str, *words: object) -> list[Result]:
    return run("cargo", "bench", "--bench", name, "--", *words)


def peer(*words: object) -> Result:
    return run(sys.executable, "benches/peers/sac_speed.py", *words)[-1]


def timed(*words: object) -> Result:
    """The result of a `maxent` command, with the time of the whole process."""
    start = time.perf_counter()
    [result] = run(MAXENT, *words, "--json")
    return result | {"seconds": time.perf_counter() - start}


def train(words: str, precision: str = "auto") -> Result:
    with tempfile.TemporaryDirectory() as out:
        return timed("train", *words.split(), "--set", f"precision={precision}", "--out", out)


def small_run() -> Result:
    return train(SMALL, "f32")


def first_of(name: str, *words: object) -> Result:
    return bench(name, *words)[0]


def told(name: str, result: Result) -> Result:
    """Shows a learning run in full, since a median would hide one that failed."""
    print(name, json.dumps(result), file=sys.stderr)
    return result


def row(work: str, unit: str, ours: float, name: str, theirs: float) -> list[str]:
    ratio = ours / theirs if unit == "/s" else theirs / ours

    def shown(value: float) -> str:
        return f"{float(f'{value:.3g}'):,g} {unit}"

    return [work, shown(ours), f"{name}: {shown(theirs)}", f"{ratio:.2f}×"]


@dataclass
class Contest:
    """Each public method yields a group of rows."""

    rounds: int
    precisions: list[str]

    def _medians(self, *sides: Side) -> list[Result]:
        """For each side, the median of each of its numbers."""
        rounds = [[side() for side in sides] for _ in range(self.rounds)]
        return [
            {
                key: median(result[key] for result in results)
                for key, value in results[0].items()
                if isinstance(value, int | float)
            }
            for results in zip(*rounds, strict=True)
        ]

    def _against_sbx(
        self, ours: Callable[[str], Result], job: str, *words: object
    ) -> Iterator[tuple[str, Result, Result]]:
        """Each precision, with our result and SBX's, which has only f32."""
        sides = [partial(ours, precision) for precision in self.precisions]
        *results, theirs = self._medians(*sides, partial(peer, job, "sbx", *words))
        for precision, result in zip(self.precisions, results, strict=True):
            yield precision, result, theirs

    def pendulum(self) -> Rows:
        for shape, steps, words in (("small", 10_000, SMALL), ("medium", 4000, MEDIUM)):
            work, settings = f"Pendulum, {steps:,} steps, {SHAPES[shape]}", ("--shape", shape)
            for precision, ours, theirs in self._against_sbx(
                partial(train, words), "pendulum", *settings, "--steps", steps
            ):
                yield row(f"{work}, {precision}", "s", ours["seconds"], "SBX", theirs["seconds"])
        ours, theirs = self._medians(small_run, partial(peer, "pendulum", "sb3"))
        yield row(f"Pendulum, {SHAPES['small']}", "s", ours["seconds"], "SB3", theirs["seconds"])

    def updates(self) -> Rows:
        for shape, size in SHAPES.items():
            for precision, ours, theirs in self._against_sbx(
                partial(first_of, "learner", shape), "update", "--shape", shape
            ):
                work, rate = f"Updates, {size}, {precision}", ours["updates_per_s"]
                yield row(work, "/s", rate, "SBX", theirs["updates_per_s"])
                yield row(work, "/s", rate, "bare products", ours["products_per_s"])
                if (shape, precision) == ("medium", "f32"):
                    yield row("One action, 256×256", "µs", ours["act_us"], "SBX", theirs["act_us"])

    def defaults(self) -> Rows:
        for shape, size in DEFAULT_LEARNERS.items():
            sides = [partial(first_of, "learner", shape, one) for one in self.precisions]
            for precision, ours in zip(self.precisions, self._medians(*sides), strict=True):
                work = f"Default updates, {size}, {precision}"
                yield row(
                    work, "/s", ours["updates_per_s"], "bare products", ours["products_per_s"]
                )

    def features(self) -> Rows:
        shape = ("--shape", "medium")
        own, sac, discrete, dqn, saving, sb3 = self._medians(
            partial(first_of, "features", "own"),
            partial(peer, "update", "sbx", *shape),
            partial(first_of, "features", "discrete"),
            partial(peer, "discrete", "sbx", *shape),
            partial(first_of, "features", "save"),
            partial(peer, "save", "sb3", *shape),
        )
        for work, ours, name, theirs in (
            ("Updates of your own Burn layers", own["own_modules_per_s"], "SBX", sac),
            ("Discrete SAC updates", discrete["discrete_sac_per_s"], "SBX's SAC", sac),
            ("Soft Q-learning updates", discrete["soft_q_per_s"], "SBX's DQN", dqn),
        ):
            yield row(f"{work}, 256×256", "/s", ours, name, theirs["updates_per_s"])
        for work, key in (("Saving", "save_ms"), ("Resuming", "resume_ms")):
            yield row(f"{work} a run of 1,000,000 steps", "ms", saving[key], "SB3", sb3[key])

    def environments(self) -> Rows:
        envs, steps, episodes = 64, 128_000, 1000
        settings = f"--steps {steps} --hidden 64,64 --batch 100 --updates-per-step {1 / envs}"
        settings += f" --set envs={envs} --set eval.envs={envs} --set eval.every=0"

        def ours(task: str) -> Result:
            with tempfile.TemporaryDirectory() as out:
                trained = timed("train", task, *settings.split(), "--out", out)
                evaluated = timed("eval", out, "--episodes", episodes)
            return trained | {"evaluation_seconds": evaluated["seconds"]}

        tasks = ("pendulum", "gym:Pendulum-v1")
        sizes = ("--envs", envs, "--steps", steps, "--episodes", episodes)
        theirs, *results = self._medians(
            partial(peer, "pendulum", "sbx", *sizes), *(partial(ours, task) for task in tasks)
        )
        for task, result in zip(tasks, results, strict=True):
            for work, key in (
                (f"{steps:,} steps in {envs} environments", "seconds"),
                (f"evaluating {episodes:,} episodes", "evaluation_seconds"),
            ):
                yield row(f"`{task}`, {work}", "s", result[key], "SBX", theirs[key])

    def sharing(self) -> Rows:
        def two_at_once() -> Result:
            with ThreadPoolExecutor() as pool:
                return max(
                    pool.map(operator.call, [small_run] * 2), key=lambda result: result["seconds"]
                )

        both, alone = self._medians(two_at_once, small_run)
        yield row("Two small Pendulum runs at once", "s", both["seconds"], "one", alone["seconds"])

    def replay(self) -> Rows:
        def all_figures() -> Result:
            return {
                f"{one['selector']} {one.get('transitions')}": one.get("us_per_episode")
                or one["us"]
                for one in bench("sample")
            }

        ours, theirs, push = self._medians(
            all_figures,
            partial(peer, "sample", "sb3"),
            partial(train, "push --steps 10000 --replay uniform"),
        )
        for work, key in (
            ("A batch of 256, HER and MEP, 10⁶ steps stored", "mep 1000000"),
            ("The same with 10⁷ stored", "mep 10000000"),
            ("The same with PER too, and its new priorities, 10⁶ stored", "mep-per 1000000"),
        ):
            yield row(work, "µs", ours[key], "SB3's HER buffer", theirs["us"])
        work, episode = "MEP's upkeep for each episode", 50e6 * push["seconds"] / 10_000
        yield row(work, "µs", ours["mep None"], "a `push` episode", episode)

    def refit(self) -> Rows:
        count, rng = 20_000, np.random.default_rng(0)
        # As on FetchPush, the object barely moves in most episodes.
        spread = rng.choice([0.001, 0.01, 0.05], size=(count, 1, 1), p=[0.7, 0.2, 0.1])
        features = (spread * rng.standard_normal((count, 6, 3))).cumsum(axis=1).reshape(count, -1)

        def sklearn_ms(fitted: int) -> float:
            start, seed = time.perf_counter(), rng.integers(1 << 31)
            scaled = (features - features.mean(axis=0)) / features.std(axis=0)
            mixture = GaussianMixture(3, tol=1e-2, reg_covar=1e-3, random_state=seed)
            mixture.fit(scaled[:fitted]).score_samples(scaled)
            return 1e3 * (time.perf_counter() - start)

        with tempfile.NamedTemporaryFile() as file:
            features.astype("<f4").tofile(file.name)
            ours, theirs = self._medians(
                lambda: {f"{one['fitted']:,}": one["ms"] for one in bench("refit", file.name)},
                lambda: {f"{fitted:,}": sklearn_ms(fitted) for fitted in (1000, count)},
            )
        for fitted, ms in theirs.items():
            work = f"Fit on {fitted} trajectories and score {count:,}"
            yield row(work, "ms", ours[fitted], "scikit-learn", ms)

    def bridge(self) -> Rows:
        [both] = self._medians(partial(first_of, "steps"))
        ours, theirs = both["bridge_steps_per_second"], both["python_steps_per_second"]
        yield row("FetchPush steps through the bridge", "/s", ours, "a bare Python loop", theirs)

    def solve(self) -> Rows:
        [both] = self._medians(lambda: run(sys.executable, "benches/peers/solve_speed.py")[0])
        work = "Soft value iteration, 1,000,000 states"
        yield row(work, "s", both["seconds"], "NumPy and SciPy", both["peer_seconds"])

    def reach(self) -> Rows:
        words = "gym:FetchReach-v4 --until-success 0.9 --set eval.every=2000 --set eval.episodes=50"
        our_seeds, their_seeds = itertools.count(), itertools.count()
        ours, theirs = self._medians(
            lambda: told("maxent", train(f"{words} --seed {next(our_seeds)}")),
            lambda: told("SBX", peer("reach", "sbx", "--seed", next(their_seeds))),
        )
        work = "FetchReach to 90% success, a seed in each round"
        yield row(work, "s", ours["seconds"], "SBX", theirs["seconds"])

    def walk(self) -> Rows:
        """The median of three seeds, against one of each peer."""
        for task in ("Walker2d-v5", "Humanoid-v5"):
            words = f"gym:{task} --until-return {WALKING_RETURN} --steps 1000000"
            words += " --set eval.every=5000 --set eval.episodes=5"
            runs = [told(task, train(f"{words} --seed {seed}")) for seed in range(3)]
            ours = median(result["seconds"] for result in runs)
            settings = ("--task", task, "--return", WALKING_RETURN, "--seconds", PATIENCE * ours)
            for name in ("sbx", "crossq"):
                theirs = told(name, peer("walk", name, *settings))
                label = name if theirs["mean_return"] >= WALKING_RETURN else f"{name}, stopped"
                work = f"{task} to a return of {WALKING_RETURN:,}"
                yield row(work, "s", ours, label, theirs["seconds"])

    def gpu(self) -> Rows:
        command = ["cargo", "bench", "--features", "wgpu", "--bench", "learner", "--", "wgpu"]

        def ours(shape: str) -> Result:
            [result] = run(*command, shape)
            return result if result["captured"] else sys.exit("the update was not captured")

        for shape in ("small", "medium", "large"):
            first = ours(shape)
            on_cuda = partial(peer, "update", "sbx", "--shape", shape, "--device", "cuda")
            later, theirs = self._medians(partial(ours, shape), on_cuda)
            work = f"GPU updates, {SHAPES[shape]}"
            yield row(work, "/s", later["updates_per_s"], "SBX on CUDA", theirs["updates_per_s"])
            starts = later["first_updates_s"], first["first_updates_s"]
            yield row("From start to the first updates", "s", starts[0], "the first run", starts[1])


def main() -> None:
    groups = [name for name, member in vars(Contest).items() if name[0] != "_" and callable(member)]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(groups))
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    if unknown := set(args.rows) - set(groups):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")

    subprocess.run(["cargo", "build", "--release"], cwd=REPOSITORY, check=True)
    has_bf16 = first_of("learner", "small")["has_bf16"]
    contest = Contest(args.rounds, ["f32", "bf16"] if has_bf16 else ["f32"])
    if not has_bf16:
        print("This CPU has no bf16 products.\n")
    print("| Work | maxent | Beside it | Speed ratio |\n|---|---|---|---|")
    for name in args.rows or [name for name in groups if name not in ("walk", "gpu")]:
        for cells in getattr(contest, name)():
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
