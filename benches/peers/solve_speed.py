"""Times soft value iteration in NumPy and SciPy beside maxent's, on the same sparse MDP.

    python benches/peers/solve_speed.py [--states N]

It runs the Rust benchmark through Cargo, solves the MDP that it exports with the same iteration and
stopping rule, checks that the results agree, and prints one line of JSON. Neither time includes
making the MDP; both include the final q and policy.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float64]
REPOSITORY = Path(__file__).resolve().parents[2]


@dataclass
class Problem:
    """Laid out [action][state], so that reductions over actions run along contiguous rows."""

    transitions: csr_array  # already multiplied by gamma / alpha
    rewards: Floats  # already divided by alpha
    alpha: float
    gamma: float
    tolerance: float
    relative_rounding: float


@dataclass
class Solution:
    v: Floats
    q: Floats
    policy: Floats
    iterations: int


def backup(problem: Problem, v: Floats) -> Floats:
    """q / alpha."""
    logits = (problem.transitions @ v).reshape(problem.rewards.shape)
    logits += problem.rewards
    return logits


def soft_maximum(logits: Floats, alpha: float) -> Floats:
    """Overwrites the logits with unnormalised probabilities; faster than SciPy's logsumexp."""
    best = logits.max(axis=0)
    logits -= best
    np.exp(logits, out=logits)
    v = logits.sum(axis=0)
    np.log(v, out=v)
    v += best
    v *= alpha
    return v


def value_iteration(problem: Problem) -> Solution:
    """Stops on MacQueen's bounds, as maxent does for an MDP that never ends."""
    alpha, gamma = problem.alpha, problem.gamma
    actions, states = problem.rewards.shape
    v = np.zeros(states)
    sweeps = 0
    while True:
        sweeps += 1
        old, v = v, soft_maximum(backup(problem, v), alpha)
        change = np.subtract(v, old, out=old)
        low, high = change.min(), change.max()
        shared = (low + high) / 2 if low > 0 or high < 0 else 0.0
        shift = shared * gamma / (1 - gamma)
        scale = max(v.max() + shift, -v.min() - shift, alpha * np.log(actions))
        rounding = problem.relative_rounding * scale
        error = (gamma * max(high - shared, shared - low) + rounding) / (1 - gamma)
        if error + 2 * rounding <= problem.tolerance * (scale - error):
            break
    policy = backup(problem, v + shift)
    q = alpha * policy
    v = soft_maximum(policy, alpha)
    policy /= policy.sum(axis=0)
    return Solution(v, q.T, policy.T, sweeps + 1)


def run_maxent(states: int, directory: Path) -> dict[str, Any]:
    command = ["cargo", "bench", "--quiet", "--bench", "solve", "--"]
    command += [str(states), str(directory)]
    run = subprocess.run(command, cwd=REPOSITORY, check=True, stdout=subprocess.PIPE, text=True)
    return json.loads(run.stdout.splitlines()[-1])


def load(directory: Path, name: str) -> Floats:
    return np.fromfile(directory / f"{name}.f64", dtype="<f8")


def load_problem(directory: Path, report: dict[str, Any]) -> Problem:
    states, actions, branching = report["states"], report["actions"], report["branching"]
    alpha, gamma = report["alpha"], report["gamma"]

    def by_action(name: str) -> Floats:
        return load(directory, name).reshape(states, actions, -1).swapaxes(0, 1).ravel()

    weights = by_action("probabilities") * (gamma / alpha)
    columns = by_action("next_states").astype(np.int32)
    row_starts = np.arange(0, len(weights) + 1, branching, dtype=np.int32)
    return Problem(
        transitions=csr_array((weights, columns, row_starts), shape=(actions * states, states)),
        rewards=by_action("rewards").reshape(actions, states) / alpha,
        alpha=alpha,
        gamma=gamma,
        tolerance=report["tolerance"],
        relative_rounding=(branching + actions + 8) * sys.float_info.epsilon,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Times maxent's value iteration beside NumPy's.")
    parser.add_argument("--states", type=int, default=1_000_000)
    states = parser.parse_args().states

    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        report = run_maxent(states, directory)
        problem = load_problem(directory, report)
        ours = {key: load(directory, key) for key in ("v", "q", "policy")}

    times = []
    for _ in range(report["repeats"]):
        start = time.perf_counter()
        solution = value_iteration(problem)
        times.append(time.perf_counter() - start)

    difference = max(np.abs(getattr(solution, key).ravel() - ours[key]).max() for key in ours)
    if solution.iterations != report["iterations"] or not difference <= report["error_bound"]:
        sys.exit(
            f"the solvers disagree: {solution.iterations} against {report['iterations']} "
            f"iterations, and results up to {difference:.1e} apart"
        )
    report["peer_seconds"] = min(times)
    report["speedup"] = min(times) / report["seconds"]
    report["largest_difference"] = float(difference)
    print(json.dumps(report))


if __name__ == "__main__":
    main()
