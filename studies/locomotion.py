"""Gathers the locomotion studies, and prints their tables and draws the README's curves.

    python studies/locomotion.py runs/locomotion runs/ablation runs/long

The evaluations of the finished runs in these directories are merged into results/locomotion.csv,
so the studies may be run piece by piece. With no directory, it goes by that file alone.
"""

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean, stdev

from matplotlib import rcParams
from matplotlib.figure import Figure

HERE = Path(__file__).parent
RESULTS = HERE / "results" / "locomotion.csv"
FIGURE = HERE.parent / "docs" / "locomotion.svg"
BUDGET = 100_000
# Those of ablation.toml, whose baseline is the start of the runs on the defaults.
ABLATED_TASKS, ABLATED_STEPS = ("Hopper-v4", "Walker2d-v4"), 50_000
# The returns of random actions and of TD3, which score 0 and 1.
ANCHORS = {
    "HalfCheetah-v4": (-289, 10_574),
    "Hopper-v4": (19, 3226),
    "Walker2d-v4": (3, 3946),
    "Ant-v4": (-70, 3942),
    "Humanoid-v4": (120, 5165),
}
# At 100k steps, in that order. Means of the result files in the GitHub repositories
# dojeon-ai/SimbaV2, danielpalenicek/xqc and Holiday-Robot/FlashSAC.
PUBLISHED = {
    "SAC": (6200, 1100, 700, 700, 600),
    "CrossQ": (8100, 2800, 3900, 2300, 2600),
    "XQC": (8600, 2800, 3600, 3000, 3300),
    "FlashSAC": (9800, 2100, 3300, 3200, 6100),
}

# The return after each number of steps.
Curve = dict[int, float]
# By variant, task and seed.
Runs = dict[tuple[str, str, int], Curve]


def load() -> Runs:
    runs: Runs = defaultdict(dict)
    with RESULTS.open() as file:
        for row in csv.DictReader(file):
            key = row["variant"], row["task"], int(row["seed"])
            runs[key][int(row["steps"])] = float(row["return"])
    return runs


def gather(directory: Path) -> Runs:
    runs: Runs = {}
    for path in directory.rglob("run.json"):
        record = json.loads(path.read_text())
        if record["finished"]:
            with path.with_name("metrics.csv").open() as file:
                rows = [row for row in csv.DictReader(file) if row["mean_return"]]
            key = record["variant"], record["task"].removeprefix("gym:"), record["seed"]
            runs[key] = {int(row["steps"]): round(float(row["mean_return"])) for row in rows}
    return runs


def save(runs: Runs) -> None:
    with RESULTS.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["variant", "task", "seed", "steps", "return"])
        for key, curve in sorted(runs.items()):
            writer.writerows([*key, steps, round(value)] for steps, value in curve.items())


def curves_of(runs: Runs, variant: str, task: str) -> list[Curve]:
    return [curve for key, curve in sorted(runs.items()) if key[:2] == (variant, task)]


def score(task: str, value: float) -> float:
    random, reference = ANCHORS[task]
    return (value - random) / (reference - random)


def each(values: list[float]) -> str:
    return "; ".join(f"{value:,.0f}" for value in values)


def print_ablation(runs: Runs) -> None:
    print("\n| Variant |", " | ".join(ABLATED_TASKS), "| Mean score of the curves |")
    for variant in sorted({key[0] for key in runs if key[1] == ABLATED_TASKS[0]}):
        cells, areas = [], []
        for task in ABLATED_TASKS:
            curves = curves_of(runs, variant, task)
            cells.append(each([curve[ABLATED_STEPS] for curve in curves]))
            for curve in curves:
                early = [value for steps, value in curve.items() if steps <= ABLATED_STEPS]
                areas.append(score(task, mean(early)))
        error = stdev(areas) / len(areas) ** 0.5
        print(f"| {variant} |", " | ".join(cells), f"| {mean(areas):.2f} ± {error:.2f} |")


def print_defaults(runs: Runs) -> None:
    print("| Variant | Task | Steps | Return of each seed | Mean |")
    for variant, task in sorted({key[:2] for key in runs if key[0].startswith("defaults")}):
        curves = curves_of(runs, variant, task)
        steps = min(max(curve) for curve in curves)
        ends = [curve[steps] for curve in curves]
        print(f"| {variant} | {task} | {steps:,} | {each(ends)} | {mean(ends):,.0f} |")
    ours = {task: curves_of(runs, "defaults", task) for task in ANCHORS}
    if all(ours.values()):
        scores = [mean(score(task, curve[BUDGET]) for curve in ours[task]) for task in ANCHORS]
        print(f"\nScore at {BUDGET:,} steps: {mean(scores):.2f}")


def draw(runs: Runs) -> None:
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "maxent", "font.size": 9})
    figure = Figure(figsize=(11, 2.6), layout="constrained")
    for index, (task, axes) in enumerate(zip(ANCHORS, figure.subplots(1, len(ANCHORS)))):
        curves = curves_of(runs, "defaults", task)
        steps = sorted({step for curve in curves for step in curve})
        thousands = [step / 1000 for step in steps]
        for curve in curves:
            axes.plot(thousands, [curve[step] for step in steps], "C0", alpha=0.25, linewidth=1)
        means = [mean(curve[step] for curve in curves) for step in steps]
        axes.plot(thousands, means, "C0", linewidth=2, label="maxent, and each seed")
        for rank, (name, returns) in enumerate(PUBLISHED.items(), 1):
            axes.plot(BUDGET / 1000, returns[index], f"C{rank}{'osD^'[rank - 1]}", label=name)
        axes.set(title=task, xlabel="thousand steps", xlim=0, ylim=0)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("return")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.savefig(FIGURE, metadata={"Date": None})


def main() -> None:
    runs = load()
    for directory in sys.argv[1:]:
        runs.update(gather(Path(directory)))
    save(runs)
    print_defaults(runs)
    print_ablation(runs)
    draw(runs)


if __name__ == "__main__":
    main()
