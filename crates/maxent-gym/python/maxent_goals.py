"""Judges steps against other goals, with the environment's own functions."""

import struct
from typing import Any

import maxent_info
import numpy as np
from maxent_batching import GoalFunction, Steps


def find_function(env: Any, name: str) -> GoalFunction | None:
    try:
        function = env.get_wrapper_attr(name)
    except AttributeError:
        return None
    if getattr(function, "__isabstractmethod__", False):
        return None
    return GoalFunction(name, function, env.observation_space)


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
