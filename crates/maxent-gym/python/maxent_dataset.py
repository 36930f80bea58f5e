"""Reads and writes Minari's datasets, with its own package."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from maxent_actions import Actions, assemble, parts_of
from maxent_spaces import MASK, Observations, Refusal, field, leaves

# What the goal rule is to be told of a step, as hexadecimal text.
NOTE = "maxent_note"


class StandIn(gym.Env):
    """Has the spaces of a task in Rust."""

    def __init__(self, spec: dict[str, Any]) -> None:
        def vector(size: int) -> Any:
            return spaces.Box(-np.inf, np.inf, (size,), np.float32)

        self.observation_space = vector(spec["state_dim"])
        if spec["goal_dim"]:
            named = {key: vector(spec["goal_dim"]) for key in Observations.GOAL_KEYS}
            if spec["state_dim"]:
                named["observation"] = self.observation_space
            self.observation_space = spaces.Dict(named)
        self.action_space: Any
        match spec["actions"]:
            case {"box": corners}:
                self.action_space = spaces.Box(*np.array(corners, np.float32))
            case {"discrete": count}:
                self.action_space = spaces.Discrete(count)
            case {"multi_discrete": counts}:
                self.action_space = spaces.MultiDiscrete(counts)


@contextlib.contextmanager
def failures_named(dataset: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise Refusal(
            f"{error}; run `maxent setup`, or pip install 'minari[arrow,hdf5]' pillow"
        ) from None
    except Refusal as error:
        raise Refusal(f"{dataset}: {error}") from None
    except Exception as error:  # noqa: BLE001 - Minari and its storages raise all kinds
        raise Refusal(f"{dataset}: {type(error).__name__}: {error}") from None


def open_dataset(name: str, env: Any) -> Any:
    """`name` is a directory or a local id. Its spaces must be those of `env`."""
    import minari

    if not os.path.isdir(name):
        try:
            dataset = minari.load_dataset(name)
        except FileNotFoundError:
            raise Refusal("it is no directory, and Minari has no dataset of that id") from None
    else:
        data = Path(name, "data") if Path(name, "data").is_dir() else Path(name)
        if not (data / "metadata.json").exists():
            raise Refusal("it has no data/metadata.json")
        dataset = minari.MinariDataset(data)
    for kind in ("observation", "action"):
        theirs, ours = (getattr(one, f"{kind}_space") for one in (dataset, env))
        if outline(theirs, kind) != outline(ours, kind):
            raise Refusal(f"its {kind}s are {theirs}, but the task's are {ours}")
    return dataset


def outline(space: Any, kind: str) -> list[Any]:
    """All that matters of a space. The bounds of observations do not."""
    bounds = [Actions(space).describe()] if kind == "action" else []
    return [*bounds, {name: field(name, leaf) for name, leaf in leaves(space, kind)}]


def at(columns: Any, t: int) -> Any:
    """One time's value, from an array of them or from dictionaries and tuples of arrays."""
    if isinstance(columns, Mapping):
        return {key: at(column, t) for key, column in columns.items()}
    return tuple(at(column, t) for column in columns) if isinstance(columns, tuple) else columns[t]


def columns_of(values: list[Any]) -> Any:
    """The reverse of `at`."""
    if isinstance(values[0], Mapping):
        return {key: columns_of([value[key] for value in values]) for key in values[0]}
    if isinstance(values[0], tuple):
        return tuple(columns_of(list(column)) for column in zip(*values, strict=True))
    return values


def moments(episode: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each observation with its info. Counted from the end, as the reset's info may be left out."""
    count = len(episode.rewards) + 1
    for t in range(count):
        info = {}
        with contextlib.suppress(IndexError):
            info = at(episode.infos or {}, t - count)
        yield at(episode.observations, t), info


def action_numbers(space: Any, action: Any) -> list[float]:
    """Its values or its choices counted from 0, in the order in which a task is sent them."""
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        keys: Any = space.spaces if isinstance(space, spaces.Dict) else range(len(space))
        return [number for key in keys for number in action_numbers(space[key], action[key])]
    starts = [part["start"] for part in parts_of(space)] or 0
    return (np.ravel(action).astype(np.float64) - starts).tolist()


def buffer_of(episode: dict[str, Any], observations: Observations, actions: Actions) -> Any:
    import minari

    seen, masks = zip(*map(observations.decode, episode["inputs"]), strict=True)
    numbers = [map(int, action) if actions.counts else action for action in episode["actions"]]
    # Minari has an info for the reset too.
    infos: dict[str, Any] = {}
    if masks[0].size:
        infos[MASK] = list(masks)
    if None not in episode["successes"]:
        infos["is_success"] = [False, *episode["successes"]]
    if any(episode["notes"]):
        infos[NOTE] = ["", *(bytes(note).hex() for note in episode["notes"])]
    return minari.data_collector.EpisodeBuffer(
        observations=columns_of(list(seen)),
        actions=columns_of([assemble(actions.space, iter(action)) for action in numbers]),
        rewards=episode["rewards"],
        terminations=episode["terminations"],
        truncations=episode["truncations"],
        infos=infos,
    )


def write(directory: str, env: Any, buffers: Iterator[Any]) -> None:
    """Nothing is at `directory` until all of it is."""
    import minari
    from minari.dataset.minari_storage import MinariStorage

    path, spec = Path(directory), None
    # One that names a class or a function has no JSON, and a dataset can do without.
    with contextlib.suppress(AttributeError, TypeError, ValueError):
        spec = env.spec if env.spec.to_json() else None
    name = re.sub(r"[^-\w]", "_", path.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as staging:
        staged = Path(staging, "dataset")
        staged.mkdir()
        storage = MinariStorage.new(
            staged / "data", env.observation_space, env.action_space, spec, jpeg_encoding=False
        )
        versioned = name if re.search(r".-v\d+$", name) else f"{name}-v0"
        storage.update_metadata({"dataset_id": versioned, "minari_version": minari.__version__})
        storage.update_episodes(buffers)
        staged.rename(path)
