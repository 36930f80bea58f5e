"""Judges steps against other goals, with the environment's own functions."""

import struct
from typing import Any

import maxent_info
import numpy as np
from maxent_batching import GoalFunction, Steps
from maxent_spaces import Refusal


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

    A note is empty, `[info]`, or `[info, reward]` for a step that ended its episode by earning
    `reward` in a task without `compute_terminated`. An answer depends on the note alone, never on
    what this worker has seen, so that a resumed run gets the same one.
    """

    def __init__(self, env: Any, goal_dim: int) -> None:
        reward = find_function(env, "compute_reward")
        if reward is None:
            raise Refusal(
                "its observations have goals, but it has no method "
                "compute_reward(achieved_goal, desired_goal, info) to judge other goals by"
            )
        self.goal_dim = goal_dim
        self.reward = reward
        self.terminated = find_function(env, "compute_terminated")
        self.keeps_info = any(one.reads_info for one in (reward, self.terminated) if one)

    def note(self, observation: bytes, info: Any, terminated: bool, success: bool | None) -> bytes:
        kept = dict(info) if self.keeps_info else {}
        if terminated and self.terminated is None and success is not False:
            goals = np.frombuffer(observation, np.float32)[-2 * self.goal_dim :].reshape(2, -1)
            best, earned = self.reward(Steps(goals[[0, 0]], goals, [kept, kept]))
            if success or earned >= best:
                return maxent_info.encode([kept, float(earned)])
        return maxent_info.encode([kept]) if kept else b""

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
        rewards = self.reward(steps)
        if self.terminated:
            ended = self.terminated(steps) != 0
        else:
            enough = np.array([note[1] if len(note) > 1 else np.inf for note in notes])
            ended = rewards >= enough[which]
        return rewards.tobytes() + ended.tobytes()
