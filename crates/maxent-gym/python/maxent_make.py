"""Builds a Gymnasium environment, with the arguments and wrappers that a run asks for."""

import contextlib
import difflib
import importlib
import importlib.util
import inspect
import io
import os
import random
import re
import sys
from typing import Any

import gymnasium as gym
import numpy as np
from maxent_spaces import Refusal

INSTALL_ROBOTICS = "`maxent setup` or `pip install -r requirements/robotics.txt`"
NO_RENDERER = (
    "it has no renderer for a video; let its constructor take `render_mode`, and let `render()` "
    'return an array of height × width × 3 bytes when that is "rgb_array"'
)
# The same for every copy and every run: what a constructor draws is part of the task.
CONSTRUCTOR_SEED = 0

# NumPy takes the seed of a generator that was given none from here.
vars(np.random.bit_generator)["randbits"] = random.getrandbits


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


def make(order: dict[str, Any]) -> Any:
    sys.path.insert(0, os.getcwd())
    kwargs = order["kwargs"]
    if order["renders"]:
        kwargs["render_mode"] = "rgb_array"
        if sys.platform == "linux" and not os.environ.get("DISPLAY"):
            os.environ.setdefault("MUJOCO_GL", "egl")
    env = find_and_construct(order["id"], kwargs)
    for wrapper in order["wrappers"]:
        env = wrap(env, *name_and_arguments(wrapper))
    return env


def find_and_construct(task: str, kwargs: dict[str, Any]) -> Any:
    """Gymnasium-Robotics is slow to import, so it waits for an unknown id."""
    try:
        return construct(task, kwargs)
    except gym.error.UnregisteredEnv as error:
        if ":" in task:
            raise
        if importlib.util.find_spec("gymnasium_robotics") is None:
            raise Refusal(f"{error} The robot tasks need {INSTALL_ROBOTICS}.") from None
    # It prints release notes on import.
    with contextlib.redirect_stderr(io.StringIO()):
        importlib.import_module("gymnasium_robotics")
    try:
        return construct(task, kwargs)
    except AssertionError as error:
        advice = (
            f"this MuJoCo may not suit Gymnasium-Robotics; {INSTALL_ROBOTICS} gives one that does"
        )
        raise RuntimeError(advice) from error


def construct(task: str, kwargs: dict[str, Any]) -> Any:
    module, _, name = task.rpartition(":")
    if module:
        seed_globals(CONSTRUCTOR_SEED)
        importlib.import_module(module)
    seed_globals(CONSTRUCTOR_SEED)
    try:
        return gym.make(name, **{"disable_env_checker": True, **kwargs})
    except TypeError as error:
        unknown = re.search(r"unexpected keyword argument '(\w+)'", str(error))
        if not unknown or unknown[1] not in kwargs:
            raise
        if unknown[1] == "render_mode":
            raise Refusal(NO_RENDERER) from None
        known = arguments_of(name)
        raise Refusal(
            f"it has no argument `{unknown[1]}` for `env.kwargs`{suggestion(unknown[1], known)} "
            f"It takes: {', '.join(known) or 'none'}"
        ) from None


def arguments_of(name: str) -> list[str]:
    with contextlib.suppress(Exception):
        creator: Any = gym.spec(name).entry_point
        creator = (
            gym.envs.registration.load_env_creator(creator) if isinstance(creator, str) else creator
        )
        parameters = inspect.signature(creator).parameters.values()
        return [one.name for one in parameters if not one.kind.name.startswith("VAR")]
    return []


def suggestion(typed: str, known: list[str]) -> str:
    return (
        "".join(f"; did you mean `{near}`?" for near in difflib.get_close_matches(typed, known, 1))
        or "."
    )


def name_and_arguments(wrapper: Any) -> tuple[str, Any]:
    """`wrapper` is a name, a table with a `name`, or as in the zoo a table of one name."""
    match wrapper:
        case str(name):
            return name, {}
        case {"name": str(name), **rest}:
            return name, rest["kwargs"] if list(rest) == ["kwargs"] else rest
        case dict() if [type(value) for value in wrapper.values()] == [dict]:
            return next(iter(wrapper.items()))
    raise Refusal(
        f"`env.wrappers` holds {wrapper!r}; give a class's name, or a table such as "
        '{ name = "FrameStackObservation", stack_size = 4 }'
    )


def wrap(env: Any, name: str, kwargs: Any) -> Any:
    kind = wrapper_class(name.strip())
    try:
        inspect.signature(kind).bind(env, **kwargs)
    except TypeError as error:
        takes = ", ".join(list(inspect.signature(kind).parameters)[1:]) or "none"
        raise Refusal(
            f"the wrapper `{name}` cannot be made: {error}. Give it as a table of its `name` and "
            f"its arguments, which are: {takes}"
        ) from None
    return kind(env, **kwargs)


def wrapper_class(path: str) -> Any:
    """Only a wrapper, so that a file of settings cannot call just any function."""
    module_name, _, name = path.replace(":", ".").rpartition(".")
    module_name = module_name or "gymnasium.wrappers"
    try:
        module = importlib.import_module(module_name)
    except ImportError as error:
        advice = "install it, or put it in the working directory"
        raise Refusal(f"cannot import the wrapper `{path}` ({error}); {advice}") from None
    kind = getattr(module, name, None)
    if not (isinstance(kind, type) and issubclass(kind, gym.Wrapper)):
        raise Refusal(
            f"`{module_name}` has no subclass of gymnasium.Wrapper called `{name}`"
            f"{suggestion(name, [other for other in dir(module) if other != name])} "
            "Name one of your own as module.Class"
        )
    return kind
