"""Time maxent beside its peers, one after the other, and print a Markdown table.

    pip install -r requirements/peers.txt
    python benches/compare.py            every CPU row
    python benches/compare.py ROW...     some of them
    python benches/compare.py gpu        WGPU beside SBX on CUDA, which needs jax[cuda]

Let nothing else run meanwhile.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from sklearn.mixture import GaussianMixture

REPOSITORY = Path(__file__).resolve().parents[1]
MAXENT = Path(os.environ.get("CARGO_TARGET_DIR", REPOSITORY / "target")) / "release" / "maxent"
EQUAL_WORK = "--textbook --lr 1e-3 --set precision=f32"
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

Result = dict[str, Any]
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


def train(words: str) -> Result:
    with tempfile.TemporaryDirectory() as out:
        return timed("train", *words.split(), "--out", out)


def median_seconds(words: str) -> float:
    return median(train(words)["seconds"] for _ in range(3))


def row(work: str, unit: str, ours: float, name: str, theirs: float) -> list[str]:
    ratio = ours / theirs if unit == "/s" else theirs / ours

    def shown(value: float) -> str:
        return f"{float(f'{value:.3g}'):,g} {unit}"

    return [work, shown(ours), f"{name}: {shown(theirs)}", f"{ratio:.2f}×"]


def pendulum() -> Rows:
    work, ours = f"Pendulum, 10,000 steps, {SHAPES['small']}", median_seconds(SMALL)
    for name in ("SBX", "SB3"):
        yield row(work, "s", ours, name, peer("pendulum", name.lower())["seconds"])
    theirs = peer("pendulum", "sbx", "--shape", "medium", "--steps", 4000)["seconds"]
    yield row(
        f"Pendulum, 4,000 steps, {SHAPES['medium']}", "s", train(MEDIUM)["seconds"], "SBX", theirs
    )


def updates() -> Rows:
    for ours in bench("learner", *SHAPES):
        shape, rate = ours["shape"], ours["updates_per_s"]
        work, theirs = f"Updates, {SHAPES[shape]}", peer("update", "sbx", "--shape", shape)
        yield row(work, "/s", rate, "SBX", theirs["updates_per_s"])
        yield row(work, "/s", rate, "bare products", ours["products_per_s"])
        if shape == "medium":
            yield row("One action, 256×256", "µs", ours["act_us"], "SBX", theirs["act_us"])


def features() -> Rows:
    [ours], shape = bench("features"), ("--shape", "medium")
    work, theirs = "Updates of your own Burn layers, 256×256", peer("update", "sbx", *shape)
    yield row(work, "/s", ours["own_modules_per_s"], "SBX", theirs["updates_per_s"])
    work = "Discrete SAC updates, 256×256"
    yield row(work, "/s", ours["discrete_sac_per_s"], "SBX's SAC", theirs["updates_per_s"])
    work, theirs = "Soft Q-learning updates, 256×256", peer("discrete", "sbx", *shape)
    yield row(work, "/s", ours["soft_q_per_s"], "SBX's DQN", theirs["updates_per_s"])
    theirs = peer("save", "sb3", *shape)
    for work, key in (("Saving", "save_ms"), ("Resuming", "resume_ms")):
        yield row(f"{work} a run of 1,000,000 steps", "ms", ours[key], "SB3", theirs[key])


def environments() -> Rows:
    envs, steps, episodes = 64, 128_000, 1000
    theirs = peer("pendulum", "sbx", "--envs", envs, "--steps", steps, "--episodes", episodes)
    settings = f"--steps {steps} --hidden 64,64 --batch 100 --updates-per-step {1 / envs}"
    settings += f" --set envs={envs} --set eval.envs={envs} --set eval.every=0"
    for task in ("pendulum", "gym:Pendulum-v1"):
        with tempfile.TemporaryDirectory() as out:
            ours = timed("train", task, *settings.split(), "--out", out)["seconds"]
            work = f"`{task}`, {steps:,} steps in {envs} environments"
            yield row(work, "s", ours, "SBX", theirs["seconds"])
            ours = timed("eval", out, "--episodes", episodes)["seconds"]
            work = f"`{task}`, evaluating {episodes:,} episodes"
            yield row(work, "s", ours, "SBX", theirs["evaluation_seconds"])


def sharing() -> Rows:
    alone = median_seconds(SMALL)
    with ThreadPoolExecutor() as pool:
        together = max(pool.map(median_seconds, [SMALL, SMALL]))
    yield row("Two such Pendulum runs at once", "s", together, "one alone", alone)


def replay() -> Rows:
    theirs = peer("sample", "sb3")["us"]
    batches = {"mep": "A batch of 256, HER and MEP", "mep-per": "The same with MEP and PER"}
    for ours in bench("sample"):
        if ours["selector"] in batches and ours["bench"] == "batch":
            work = f"{batches[ours['selector']]}, {ours['transitions']:,} steps stored"
            yield row(work, "µs", ours["us"], "SB3's HER buffer", theirs)
        elif ours["selector"] == "mep":
            work = f"MEP's upkeep for each episode, {ours['episodes']:,} stored"
            episode = 50e6 * train("push --steps 10000 --replay uniform")["seconds"] / 10_000
            yield row(work, "µs", ours["us_per_episode"], "a `push` episode", episode)


def refit() -> Rows:
    count, rng = 20_000, np.random.default_rng(0)
    # As on FetchPush, the object barely moves in most episodes.
    spread = rng.choice([0.001, 0.01, 0.05], size=(count, 1, 1), p=[0.7, 0.2, 0.1])
    features = (spread * rng.standard_normal((count, 6, 3))).cumsum(axis=1).reshape(count, -1)
    with tempfile.NamedTemporaryFile() as file:
        features.astype("<f4").tofile(file.name)
        results = bench("refit", file.name)

    def sklearn_ms(fitted: int, seed: int) -> float:
        start = time.perf_counter()
        scaled = (features - features.mean(axis=0)) / features.std(axis=0)
        mixture = GaussianMixture(3, tol=1e-2, reg_covar=1e-3, random_state=seed)
        mixture.fit(scaled[:fitted]).score_samples(scaled)
        return 1e3 * (time.perf_counter() - start)

    for ours in results:
        work = f"Fit on {ours['fitted']:,} trajectories and score {count:,}"
        theirs = median(sklearn_ms(ours["fitted"], seed) for seed in range(5))
        yield row(work, "ms", ours["ms"], "scikit-learn", theirs)


def bridge() -> Rows:
    [ours] = bench("steps")
    rates = ours["bridge_steps_per_second"], ours["python_steps_per_second"]
    yield row("FetchPush steps through the bridge", "/s", rates[0], "a bare Python loop", rates[1])


def solve() -> Rows:
    [ours] = run(sys.executable, "benches/peers/solve_speed.py")
    work = "Soft value iteration, 1,000,000 states"
    yield row(work, "s", ours["seconds"], "NumPy and SciPy", ours["peer_seconds"])


def reach() -> Rows:
    words = "gym:FetchReach-v4 --until-success 0.9 --set eval.every=2000 --set eval.episodes=50"
    ours = [train(f"{words} --seed {seed}") for seed in range(5)]
    theirs = [peer("reach", "sbx", "--seed", seed) for seed in range(5)]
    for name, results in (("maxent", ours), ("SBX", theirs)):
        seeds = [(r["steps"], round(r["seconds"], 1), r["success_rate"]) for r in results]
        print(f"{name} (steps, seconds, success): {seeds}", file=sys.stderr)
    seconds = [median(result["seconds"] for result in results) for results in (ours, theirs)]
    yield row("FetchReach to 90% success, median of 5 seeds", "s", seconds[0], "SBX", seconds[1])


def gpu() -> Rows:
    for shape in ("medium", "large"):
        command = ["cargo", "bench", "--features", "wgpu", "--bench", "learner", "--", "wgpu"]
        [first], [second] = run(*command, shape), run(*command, shape)
        if not second["captured"]:
            sys.exit("the update was not captured")
        theirs = peer("update", "sbx", "--shape", shape, "--device", "cuda")
        work = f"GPU updates, {SHAPES[shape]}"
        yield row(work, "/s", second["updates_per_s"], "SBX on CUDA", theirs["updates_per_s"])
        starts = second["first_updates_s"], first["first_updates_s"]
        yield row("From start to the first updates", "s", starts[0], "the run before", starts[1])


def main() -> None:
    cpu = [pendulum, updates, features, environments, sharing, replay, refit, bridge, solve, reach]
    groups = {group.__name__: group for group in [*cpu, gpu]}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(groups))
    names = parser.parse_args().rows
    if unknown := set(names) - set(groups):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")

    subprocess.run(["cargo", "build", "--release"], cwd=REPOSITORY, check=True)
    print("| Work | maxent | Beside it | Speed ratio |\n|---|---|---|---|")
    for group in [groups[name] for name in names] or cpu:
        for cells in group():
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
