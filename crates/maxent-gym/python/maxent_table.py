"""Reads a finite task's transition table, and holds it against real steps."""

import itertools
import math
import random
import time
from collections import Counter, defaultdict
from typing import Any

import gymnasium as gym
import maxent_task
import numpy as np
from maxent_spaces import Refusal

TRIAL_STEPS = 20_000
TRIAL_SECONDS = 5
LONGEST_EPISODE = 1000
# Frequencies contradict the table where it gives them a chance below about e to the minus this.
SURPRISE = 25

# The probability, the next state, the reward and whether it terminates.
Row = tuple[float, int, float, bool]
# The last three of those.
Result = tuple[int, float, bool]


def transition_table(env: Any) -> dict[str, Any]:
    task, states, actions = env.unwrapped, env.observation_space, env.action_space
    finite = isinstance(states, gym.spaces.Discrete) and isinstance(actions, gym.spaces.Discrete)
    if not (finite and hasattr(task, "P")):
        raise Refusal(
            "it has no transition table; that takes Discrete observations and actions, "
            "and an attribute P as in Gymnasium's toy-text tasks"
        )
    first, count = int(states.start), int(states.n)

    def outcomes(state: int, action: int) -> list[Row]:
        entry = f"P[{state}][{action}]"
        try:
            given = task.P[state][action]
            rows = [(float(p), int(to) - first, float(r), bool(end)) for p, to, r, end in given]
        except (LookupError, TypeError, ValueError):
            form = "(probability, next state, reward, terminated)"
            raise Refusal(f"{entry} must be a list of {form}") from None
        if not all(0 <= to < count and math.isfinite(p + r) for p, to, r, _ in rows):
            raise Refusal(f"{entry} has an unknown state or a number that is not finite: {given}")
        return rows

    choices = range(actions.start, actions.start + actions.n)
    initial = getattr(task, "initial_state_distrib", None)
    grid = getattr(task, "shape", (getattr(task, "nrow", 0), getattr(task, "ncol", 0)))
    is_grid = np.shape(grid) == (2,) and math.prod(grid) == count
    table = [[outcomes(first + s, action) for action in choices] for s in range(count)]
    for (state, action), results in play(env).items():
        if contradiction := contradict(table[state][action], results, first):
            raise Refusal(
                f"its real steps contradict its table P[{first + state}][{choices[action]}]: "
                f"{contradiction}. A wrapper or an option changes the task without changing P; "
                "remove that, or solve a JSON file with the true table"
            )
    return {
        "outcomes": table,
        "initial": None if initial is None else [float(share) for share in initial],
        "grid": [int(side) for side in grid] if is_grid else None,
    }


def play(env: Any) -> dict[tuple[int, int], Counter[Result]]:
    """What followed each state and action, both counted from 0, in random play."""
    first, actions = int(env.observation_space.start), env.action_space
    seen: dict[tuple[int, int], Counter[Result]] = defaultdict(Counter)
    rng, seeds, until = random.Random(0), itertools.count(), time.monotonic() + TRIAL_SECONDS
    state, steps_left = 0, 0
    try:
        for _ in range(TRIAL_STEPS):
            if steps_left == 0:
                state = int(maxent_task.reset(env, next(seeds))[0]) - first
                steps_left = LONGEST_EPISODE
            action = rng.randrange(actions.n)
            to, reward, ended, cut, _ = maxent_task.step(env, int(actions.start) + action)
            if not env.observation_space.contains(state + first):
                raise Refusal(f"it observed {state + first}, which is not in its space")
            seen[state, action][int(to) - first, reward, bool(ended)] += 1
            state, steps_left = int(to) - first, 0 if ended or cut else steps_left - 1
            if time.monotonic() > until:
                break
    except NotImplementedError:
        pass  # It is a table and nothing more.
    return seen


def contradict(rows: list[Row], results: Counter[Result], first: int) -> str | None:
    """Says which of `results` came far more often than `rows` allow, if any did."""
    trials = results.total()
    for (to, reward, ended), count in results.items():
        alike = (row for row in rows if row[1::2] == (to, ended))
        chance = sum(p for p, _, r, _ in alike if math.isclose(r, reward, rel_tol=1e-5))
        share = count / trials
        if chance <= 0 or (share > chance and trials * divergence(share, chance) > SURPRISE):
            return (
                f"{count} of {trials} steps gave state {first + to}, reward {reward:g} and "
                f"terminated={ended}, to which it gives a probability of {chance:.3g}"
            )
    return None


def divergence(share: float, chance: float) -> float:
    """The Kullback-Leibler divergence between two coins."""
    pairs = ((share, chance), (1 - share, 1 - chance))
    return sum(p * math.log(p / q) for p, q in pairs if p > 0)
