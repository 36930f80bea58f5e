"""Records the tables of Gymnasium's FrozenLake-v1 and CliffWalking-v1 (MIT licence) as MDP files.

Run it in this directory, with Gymnasium installed.
"""

import json
from pathlib import Path
from typing import Any

import gymnasium

TASKS = {"frozen-lake": "FrozenLake-v1", "cliff-walk": "CliffWalking-v1"}


def main() -> None:
    for name, task in TASKS.items():
        env: Any = gymnasium.make(task).unwrapped
        outcomes = [list(actions.values()) for actions in env.P.values()]
        mdp = {"outcomes": outcomes, "initial": env.initial_state_distrib.tolist()}
        text = json.dumps(mdp, separators=(",", ":"), default=lambda number: number.item())
        Path(f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
