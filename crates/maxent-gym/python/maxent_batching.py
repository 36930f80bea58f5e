"""Calls `compute_reward` or `compute_terminated` on many steps.

The answer is defined by calling the function on one step at a time. Many of them accept a batch
and then get it wrong, so a batch is passed only after it has matched on data that tells them apart.
"""

import dis
import inspect
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from maxent_spaces import ARRAY_SPACES, Refusal, unflatten_rows

# Smaller batches gain little, and are where shapes broadcast by accident.
SMALLEST_BATCH = 8
# The batches of each size class that must match, and how many may be tried to find them.
PROOFS = 3
TRIALS = 30
# How many of a goal's numbers a trial moves one at a time.
MOST_PLACES = 8

Infos = list[dict[str, Any]]


class Steps(NamedTuple):
    """Flat goals, with a row for each step, and each step's info."""

    achieved: np.ndarray
    desired: np.ndarray
    infos: Infos

    def row(self, index: int) -> "Steps":
        one = slice(index, index + 1)
        return Steps(self.achieved[one], self.desired[one], self.infos[one])


def as_array(infos: Infos) -> np.ndarray:
    """Infos as Stable-Baselines3 passes them."""
    return np.fromiter(infos, object, len(infos))


def used_arguments(function: Any) -> list[bool]:
    """Whether the code may look at each of its three arguments; all true where that is unknown."""
    plain = getattr(function, "__func__", function)
    if inspect.isfunction(plain):
        code = plain.__code__
        names = code.co_varnames[inspect.ismethod(function) : code.co_argcount]
        if len(names) >= 3 and not {"locals", "vars", "eval"} & set(code.co_names):
            used = set(code.co_cellvars)
            for instruction in dis.get_instructions(code):
                if instruction.opcode in dis.haslocal:
                    operand = instruction.argval
                    used.update(operand if isinstance(operand, tuple) else [operand])
            return [name in used for name in names[:3]]
    return [True] * 3


class GoalFunction:
    """One of the environment's functions of an achieved goal, a desired goal and an info."""

    def __init__(self, name: str, function: Any, space: Any) -> None:
        self.name, self.function = name, function
        self.spaces = (space["achieved_goal"], space["desired_goal"])
        used = used_arguments(function)
        self.is_constant, self.reads_info = not any(used), used[2]
        takes_arrays = all(isinstance(space, ARRAY_SPACES) for space in self.spaces)
        # The ways to pass a batch's infos that have never given a wrong answer.
        self.forms: list[Callable[[Infos], Any]] = [as_array, list] if takes_arrays else []
        self.proofs: Counter[int] = Counter()
        self.trials: Counter[int] = Counter()
        self.rng = np.random.default_rng(0)

    def __call__(self, steps: Steps) -> np.ndarray:
        count = len(steps.infos)
        if self.is_constant:
            return self.one_by_one(steps.row(0)).repeat(count)
        if not self.forms or count < SMALLEST_BATCH or count in self.spaces[0].shape:
            return self.one_by_one(steps)
        size_class = count.bit_length()
        if self.proofs[size_class] >= PROOFS:
            answers = self.at_once(steps, self.forms[0])
            audited = int(self.rng.random() * count)
            if answers is not None and answers[audited] == self.one_by_one(steps.row(audited))[0]:
                return answers
            self.forms = []
        elif self.trials[size_class] < TRIALS:
            self.trials[size_class] += 1
            self.proofs[size_class] += self.trial(steps)
        return self.one_by_one(steps)

    def arguments(self, steps: Steps) -> tuple[Any, Any, Infos]:
        """Copies, in case the function writes to them."""
        return (
            unflatten_rows(self.spaces[0], steps.achieved),
            unflatten_rows(self.spaces[1], steps.desired),
            list(map(dict.copy, steps.infos)) if self.reads_info else steps.infos,
        )

    def one_by_one(self, steps: Steps) -> np.ndarray:
        try:
            return self.numbers(list(map(self.function, *self.arguments(steps))), len(steps.infos))
        except Exception:
            # A function that was written for Stable-Baselines3 may take nothing but batches.
            for form in (as_array, list):
                if self.at_once(steps.row(0), form) is not None:
                    rows = map(steps.row, range(len(steps.infos)))
                    return np.concatenate([self.call_batch(row, form) for row in rows])
            raise

    def at_once(self, steps: Steps, form: Callable[[Infos], Any]) -> np.ndarray | None:
        """The answers to one call on a batch, if it gives one for each step."""
        try:
            return self.call_batch(steps, form)
        except Exception:  # noqa: BLE001 - any failure only means that it takes no such batch
            return None

    def call_batch(self, steps: Steps, form: Callable[[Infos], Any]) -> np.ndarray:
        achieved, desired, infos = self.arguments(steps)
        answers = self.function(np.asarray(achieved), np.asarray(desired), form(infos))
        return self.numbers(answers, len(infos))

    def numbers(self, answers: Any, count: int) -> np.ndarray:
        array = np.asarray(answers)
        if array.size != count or array.dtype.kind not in "biuf":
            raise Refusal(f"{self.name} must give one number for a step, not {array.flat[:4]}")
        return array.astype(np.float32).reshape(count)

    def trial(self, steps: Steps) -> bool:
        """Drops the forms that disagree with single calls. True if the data could have shown it."""
        telling = False
        for variant in self.variants(steps):
            try:
                expected = self.one_by_one(variant)
            except Exception:  # noqa: BLE001, S112 - a made-up step need not be a valid one
                continue
            answers = [(form, self.at_once(variant, form)) for form in self.forms]
            self.forms = [form for form, got in answers if got is not None and all(got == expected)]
            if not self.forms:
                return False
            telling |= bool(np.ptp(expected) > 0)
        return telling

    def variants(self, steps: Steps) -> Iterator[Steps]:
        """The steps, and changed ones that reach cases which early training seldom meets."""
        achieved, desired, infos = steps
        rng, column = self.rng, (len(infos), 1)
        half = rng.random(column) < 0.5
        mixed = np.where(half, achieved, rng.permutation(desired))
        yield steps
        # Every row is a success in one of these, and has some other goal in the other.
        yield Steps(achieved, mixed, infos)
        yield Steps(achieved, np.where(half, rng.permutation(achieved), achieved), infos)
        # Goals that differ in a few places only.
        few = rng.random(achieved.shape) < 1.5 / achieved.shape[1]
        yield Steps(achieved, np.where(few, rng.permutation(desired), achieved), infos)
        if self.spaces[1].dtype.kind == "f":
            # Goals at every scale of distance, so that some lie on each side of any tolerance.
            spread = np.ptp(np.concatenate([achieved, desired])) or 1.0
            for places in (few, True):
                noise = spread * 10 ** rng.uniform(-3, 0.5, column) * rng.normal(size=few.shape)
                yield Steps(achieved, achieved + noise * places, infos)
            # Every row misses in one and the same place, which shows a row that ignores it.
            for place in rng.permutation(achieved.shape[1])[:MOST_PLACES]:
                moved = achieved.copy()
                moved[:, place] += spread * rng.normal(size=len(infos))
                yield Steps(achieved, moved, infos)
        if self.reads_info:
            yield Steps(achieved, mixed, [self.disturbed(info) for info in infos])

    def disturbed(self, value: Any) -> Any:
        """An info with some of its flags flipped and some of its numbers moved."""
        if type(value) is dict:
            return {key: self.disturbed(item) for key, item in value.items()}
        is_numeric = issubclass(type(value), (int, float, np.generic, np.ndarray))
        if not is_numeric or self.rng.random() < 0.5:
            return value
        kind = np.asarray(value).dtype.kind
        return value ^ True if kind == "b" else value + 1 if kind in "iuf" else value
