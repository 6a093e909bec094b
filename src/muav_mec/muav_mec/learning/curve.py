"""The learning-curve picture of a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from muav_mec.files import atomic_write

_PANELS = {
    "success_rate": "Success rate",
    "jain": "Jain's index",
    "worst_device": "Worst device",
    "reward": "Reward per slot (the paper's)",
}


def draw_curve(history: Sequence[Mapping[str, float]], name: str, conditions: str, path: Path) -> None:
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    figure.suptitle(f"{name}: compressed validation episodes, without exploration", parse_math=False)
    figure.supxlabel(f"Conditions: {conditions}.", fontsize="small")
    steps = [entry["steps"] for entry in history]
    for axes, (key, title) in zip(figure.subplots(2, 2).flat, _PANELS.items(), strict=True):
        axes.plot(steps, [entry[key] for entry in history], marker=".")
        axes.set(title=f"{title}: {history[0][key]:.3f} to {history[-1][key]:.3f}", xlabel="Gradient steps")
        # Most is learned in the first few hundred steps.
        axes.set_xscale("symlog", linthresh=100, linscale=0.3)
        axes.grid(alpha=0.3)
    with atomic_write(path) as stream:
        figure.savefig(stream, format="png", dpi=120)
