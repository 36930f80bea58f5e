"""Serves Gymnasium environments, each in a numbered slot.

A request is a byte for the slot, a letter and its data. A reply is `=` and its data, or `!` and the
cause of a failure.
"""

import binascii
import collections
import contextlib
import gc
import json
import struct
import traceback
from collections.abc import Callable, Iterable
from typing import Any

import gymnasium as gym
import maxent_dataset as datasets
import maxent_task
import maxent_watch
import numpy as np
from maxent_actions import Actions, Masks
from maxent_goals import Judge, checklist_read_by, find_function
from maxent_make import make
from maxent_spaces import MASK, Observations, Refusal
from maxent_table import transition_table

# Their environments keep all state in the instance, random generators included.
SHAREABLE_PACKAGES = ("gymnasium.", "gymnasium_robotics.")
# The reward, terminated, truncated, success (2 where the task does not say), and whether the
# episode's infos have held numbers.
STEP_HEAD = struct.Struct("<f??B?")


class Slot:
    """One environment, with the handlers of its requests."""

    env: Any = None

    def open(self, data: bytes) -> bytes:
        order = json.loads(data)
        env = self.env = datasets.StandIn(order["spec"]) if "spec" in order else make(order)
        self.observations = Observations(env.observation_space)
        self.actions = Actions(env.action_space)
        self.masks = self.find_masks() if self.actions.counts else None
        self.numbers = maxent_watch.Numbers()
        mask_dim = self.masks.size if self.masks else 0
        goal_dim = self.observations.goal_dim
        rule = find_function(env, "compute_reward") if goal_dim else None
        self.goals = rule and Judge(env, rule, goal_dim)
        limit = min((one._max_episode_steps for one in maxent_task.time_limits(env)), default=None)
        spec = {
            "state_dim": self.observations.state_dim + mask_dim,
            "goal_dim": goal_dim,
            "actions": self.actions.describe(),
            "masked": bool(self.masks),
            "max_steps": int(limit) if limit else None,
            "layout": {
                "fields": self.observations.fields(mask_dim),
                "actions": self.actions.fields(),
            },
            "objection": maxent_task.objection(env),
            "has_rule": bool(self.goals),
            "live_state": rule and checklist_read_by(rule),
            "knows_terminations": bool(self.goals and self.goals.terminated),
            # A user's module could wrap even those in something that is not.
            "shareable": ":" not in order["id"]
            and all(
                type(one).__module__.startswith(SHAREABLE_PACKAGES)
                for one in maxent_task.layers(env)
            ),
        }
        # What the imports built lives to the end: spare every collection the walk through it.
        gc.freeze()
        return json.dumps(spec).encode()

    def find_masks(self) -> Masks | None:
        """A mask in the info shows only in an episode, and may be left out at its start."""
        masks = Masks(self.env, self.actions)
        if callable(masks.method):
            return masks
        # A fault here comes again in the first episode, and is reported there.
        with contextlib.suppress(Exception):
            if masks.find(*maxent_task.reset(self.env, 0)) is not None:
                return masks
            first = self.actions.decode(bytes(4 * len(self.actions.counts)))
            observation, *_, info = maxent_task.step(self.env, first)
            if masks.find(observation, info) is not None:
                return masks
        return None

    def observe(self, observation: Any, info: Any, has_ended: bool) -> bytes:
        encoded = self.observations.encode(observation)
        if self.masks:
            mask = self.masks.encode(observation, info, has_ended)
            return self.observations.with_mask(encoded, mask)
        if self.actions.counts and isinstance(info, dict) and info.get(MASK) is not None:
            raise Refusal(f"its info has an `{MASK}` only now; give one from every reset on")
        return encoded

    def table(self, data: bytes) -> bytes:
        self.env = make(json.loads(data))
        return json.dumps(transition_table(self.env), allow_nan=False).encode()

    def set_time_limit(self, data: bytes) -> bytes:
        limits = maxent_task.time_limits(self.env)
        steps = int.from_bytes(data, "little")
        for index, limit in enumerate(limits):
            # An inner one may count the steps that a wrapper between them repeats.
            limit._max_episode_steps = max(steps, limit._max_episode_steps) if index else steps
        return bytes([bool(limits)])

    def reset(self, data: bytes) -> bytes:
        # Many tasks hand the seed to code that takes 32 bits.
        seed = int.from_bytes(data, "little") % (2**31 - 1)
        self.numbers.seen.clear()
        return self.observe(*maxent_task.reset(self.env, seed), has_ended=False)

    def step(self, data: bytes) -> bytes:
        return self.encode_step(*maxent_task.step(self.env, self.actions.decode(data)))

    def encode_step(
        self, observation: Any, reward: float, terminated: Any, truncated: Any, info: Any
    ) -> bytes:
        success = None
        if info:
            success = info.get("is_success", info.get("success"))
            self.numbers.add(info)
        success = 2 if success is None else bool(success)
        head = STEP_HEAD.pack(reward, terminated, truncated, success, self.numbers.seen)
        note = self.goals.note(info) if self.goals else b""
        return head + self.observe(observation, info, terminated or truncated) + note

    def render(self, _: bytes) -> bytes:
        return maxent_watch.render(self.env)

    def episode_info(self, _: bytes) -> bytes:
        return self.numbers.encode()

    def judge(self, data: bytes) -> bytes:
        assert self.goals
        return self.goals.judge(data)

    def open_dataset(self, data: bytes) -> bytes:
        self.dataset_name = data.decode()
        with datasets.failures_named(self.dataset_name):
            dataset = datasets.open_dataset(self.dataset_name, self.env)
            self.episodes = dataset.iterate_episodes()
            if self.masks:
                # It knows only the live task's state.
                self.masks.method = None
            return json.dumps([int(dataset.total_episodes), int(dataset.total_steps)]).encode()

    def read_episode(self, _: bytes) -> bytes:
        """The first observation, and then each action and the length and the bytes of its step."""
        with datasets.failures_named(self.dataset_name):
            episode = next(self.episodes)
            moments = datasets.moments(episode)
            first = next(moments)
            if self.masks and self.masks.find(*first) is None:
                raise Refusal(f"the task has masks, so each info needs its `{MASK}`")
            parts = [self.observe(*first, has_ended=False)]
            for t, (observation, info) in enumerate(moments):
                action = datasets.at(episode.actions, t)
                numbers = datasets.action_numbers(self.actions.space, action)
                note = info.pop(datasets.NOTE, None)
                reward = maxent_task.as_float32(episode.rewards[t])
                endings = bool(episode.terminations[t]), bool(episode.truncations[t])
                step = self.encode_step(observation, reward, *endings, info)
                if note is not None:
                    step = step[: STEP_HEAD.size + len(parts[0])] + binascii.unhexlify(note)
                parts += [
                    np.array(numbers, np.float32).tobytes(),
                    struct.pack("<I", len(step)),
                    step,
                ]
            return b"".join(parts)

    def write_dataset(self, data: bytes) -> bytes:
        directory, episodes = json.loads(data)
        buffers = (datasets.buffer_of(one, self.observations, self.actions) for one in episodes)
        with datasets.failures_named(directory):
            datasets.write(directory, self.env, buffers)
        return b"null"


def explain(error: BaseException) -> str:
    """The cause in one line, and then the frames of the task's own code that led to it."""
    if isinstance(error, gym.error.UnregisteredEnv):
        return f"{error} For a task of your own, name the module that registers it: module:ID."
    if isinstance(error, (Refusal, gym.error.Error)):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith("<maxent")]
    return f"{type(error).__name__}: {error}\n{''.join(report.format())}".rstrip()


def serve(requests: Iterable[bytes], send: Callable[[bytes], None]) -> None:
    """Answers requests until the parent hangs up."""
    slots: dict[int, Slot] = collections.defaultdict(Slot)
    handlers = {
        b"O": Slot.open,
        b"T": Slot.table,
        b"L": Slot.set_time_limit,
        b"R": Slot.reset,
        b"S": Slot.step,
        b"J": Slot.judge,
        b"V": Slot.render,
        b"N": Slot.episode_info,
        b"D": Slot.open_dataset,
        b"E": Slot.read_episode,
        b"W": Slot.write_dataset,
    }
    try:
        for request in requests:
            try:
                reply = b"=" + handlers[request[1:2]](slots[request[0]], request[2:])
            except (Exception, SystemExit) as error:  # noqa: BLE001 - the parent reports it
                reply = b"!" + explain(error).encode(errors="replace")
            send(reply)
    finally:
        for slot in slots.values():
            if slot.env is not None:
                slot.env.close()
