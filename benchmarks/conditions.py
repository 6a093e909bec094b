"""Success of `general` on `congested_field` against channel error and link delay.

./run exec python benchmarks/conditions.py docs/images/conditions.png
"""

import sys

from matplotlib.figure import Figure

from muav_mec.model.scenario import load_scenario
from muav_mec.study.evaluation import evaluate

SEED, EPISODES = 2028, 16
ERRORS_DB, DELAYS_MS = (0, 0.5, 1, 2, 3, 4), (0, 2.5, 5, 7.5, 10, 15)
COORDINATIONS = {"lease": ("Leases", "#3b6ea5"), "exchange": ("Exchange", "#c8553d")}
SCENARIO = load_scenario("congested_field")


def success(coordination, assumed_share, error_db=1.0, delay_ms=5.0):
    values = {
        "control.coordination": coordination,
        "control.link_delay_s": delay_ms / 1000,
        "radio.estimate_error_db": error_db,
        "radio.assumed_error_db": error_db * assumed_share,
    }
    return evaluate(SCENARIO.updated(values), "general", EPISODES, SEED).summary()["success_rate"]


def draw(axes, key, values):
    for coordination, (name, colour) in COORDINATIONS.items():
        for share, style, label in (
            (1, "o-", name),
            (0.5, "s--", f"{name}, error twice as large as assumed"),
        ):
            scores = [success(coordination, share, **{key: value}) for value in values]
            print(f"{label}, {key} {values}:", *(f"{score:.3f}" for score in scores))
            axes.plot(values, scores, style, color=colour, label=label, markersize=4)
    axes.set_ylim(0, 0.85)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


if __name__ == "__main__":
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    draw(left, "error_db", ERRORS_DB)
    draw(right, "delay_ms", DELAYS_MS)
    left.set(xlabel="Channel error (dB), with a 5 ms ground link", ylabel="Success rate")
    right.set(xlabel="Delay of the ground link (ms), with 1 dB of error")
    left.legend(frameon=False, fontsize=9, loc="lower left")
    figure.suptitle(
        "The model general on congested_field, with 2 ms to decide and a shared backhaul", size=11
    )
    figure.savefig(sys.argv[1], dpi=120)
