"""Judges steps against other goals, with the environment's own functions."""

import contextlib
import copy
import inspect
import re
import struct
from typing import Any

import maxent_info
import numpy as np
from maxent_batching import GoalFunction, Steps

TAKES_AN_ITEM = r"self\.(\w+)\.(?:remove|discard|pop|popleft)\("


def find_function(env: Any, name: str) -> GoalFunction | None:
    try:
        function = env.get_wrapper_attr(name)
    except AttributeError:
        return None
    if getattr(function, "__isabstractmethod__", False):
        return None
    return GoalFunction(name, function, env.observation_space)


def checklist_read_by(rule: GoalFunction) -> str | None:
    """A collection that `step` takes items from and that decides the reward, as in FrankaKitchen.

    Random play may never tick off an item, so real steps would show this only late in a run.
    """
    # Without source, or on a made-up step that the rule rejects, there is nothing to tell.
    with contextlib.suppress(Exception):
        task = rule.function.__self__
        for name in re.findall(TAKES_AN_ITEM, inspect.getsource(task.step)):
            if name not in rule.function.__code__.co_names:
                continue
            goal, items = copy.deepcopy(rule.spaces[0]).sample(), getattr(task, name)
            with_items = rule.function(goal, goal, {})
            try:
                setattr(task, name, type(items)())
                if rule.function(goal, goal, {}) != with_items:
                    return f"`self.{name}`"
            finally:
                setattr(task, name, items)
    return None


class Judge:
    """Notes what is needed of each step, and later judges steps by those notes.

    A note is empty, or a list that starts with the step's info. An answer depends on the note
    alone, never on what this worker has seen, so that a resumed run gets the same one.
    """

    def __init__(self, env: Any, reward: GoalFunction, goal_dim: int) -> None:
        self.goal_dim = goal_dim
        self.reward = reward
        self.terminated = find_function(env, "compute_terminated")
        # Such as the one that Fetch inherits, which knows nothing of the wrappers around it.
        if self.terminated and self.terminated.is_constant:
            self.terminated = None
        self.keeps_info = any(one.reads_info for one in (reward, self.terminated) if one)

    def note(self, info: Any) -> bytes:
        return maxent_info.encode([dict(info)]) if self.keeps_info and info else b""

    def judge(self, request: bytes) -> bytes:
        """Answers with every reward, and then a byte for every termination.

        The request holds the count, the achieved goals, the desired goals, the index of each
        step's note, and the distinct notes, one on a line.
        """
        (count,) = struct.unpack_from("<I", request)
        goals = np.frombuffer(request, np.float32, 2 * count * self.goal_dim, 4)
        achieved, desired = goals.reshape(2, count, -1)
        which = np.frombuffer(request, np.uint32, count, 4 + goals.nbytes)
        lines = request[4 + goals.nbytes + which.nbytes :].split(b"\n")
        notes = maxent_info.decode(b"[%b]" % b",".join([line or b"[{}]" for line in lines]))
        steps = Steps(achieved, desired, [notes[index][0] for index in which.tolist()])
        ended = self.terminated(steps) != 0 if self.terminated else np.zeros(count, bool)
        return self.reward(steps).tobytes() + ended.tobytes()
