import itertools

import numpy as np
import pytest
from scipy import stats

from muav_mec.model.channel import best_overhead_gain
from muav_mec.model.luck import SlotSampler, episode_seeds
from muav_mec.model.parameters import parameters
from muav_mec.model.scenario import load_scenario
from muav_mec.study.ceiling import ceiling, most_successes
from muav_mec.study.comparison import ci95
from muav_mec.study.evaluation import evaluate


def overhead_gains(p1, p2):
    altitude_m = np.linspace(50, 120, 7001)
    return 1e-4 * altitude_m ** -np.maximum(p1 - p2 * 10 * np.log10(altitude_m), 2)


def brute_force(signal_hz, bits, cycles, deadline_s, cpu_hz, steps=60):
    """The largest set that fits the eased problem, over every set and every split of the band in steps."""
    band_hz = 6.5e6 * np.arange(1, steps + 1)[:, None] / steps
    left_s = deadline_s - bits / (band_hz * np.log2(1 + signal_hz / band_hz))
    need_hz = np.where(left_s > 0, cycles / left_s, np.inf)  # [step, task]
    for size in range(len(bits), 0, -1):
        cuts = np.array([(0, *cut, steps) for cut in itertools.combinations(range(1, steps), size - 1)])
        for tasks in itertools.combinations(range(len(bits)), size):
            if need_hz[np.diff(cuts) - 1, tasks].sum(1).min() <= cpu_hz:
                return size
    return 0


@pytest.mark.parametrize(
    ("name", "p1", "p2", "bits"), [("congested", 2.5, 0.05, 6e5), ("disaster", 4.6, 0.06, 8e5)]
)
def test_the_ceiling_is_never_below_brute_force_and_seldom_above(name, p1, p2, bits):
    scenario = load_scenario(name).updated({"devices.count": 4, "uavs.count": 2, "tasks.bits": [1e5, bits]})
    draw = SlotSampler(scenario, episode_seeds(3, 80)).sample()
    signal_hz = 0.1 * overhead_gains(p1, p2).max() * draw.fading[..., :-1].max(1) / 10**-20.4
    tasks = zip(signal_hz, draw.bits, draw.bits * draw.cycles_per_bit, draw.deadline_s, strict=True)
    exact = np.array([brute_force(*slot, 30e9) for slot in tasks])
    bound = most_successes(scenario, draw, best_overhead_gain(parameters(scenario)))
    assert len(set(exact)) >= 3
    assert (bound >= exact).all()
    assert (bound == exact).mean() > 0.9


@pytest.mark.parametrize(("p1", "p2"), [(2.5, 0.05), (4.6, 0.06), (6, 0.21), (8, 0.25)])
def test_the_best_altitude_is_found_also_inside_the_band(p1, p2):
    scenario = load_scenario("paper").updated({"radio.path_loss": {"p1": p1, "p2": p2}})
    assert best_overhead_gain(parameters(scenario)) == pytest.approx(overhead_gains(p1, p2).max(), rel=1e-3)


@pytest.mark.parametrize(("name", "expected"), [("paper", 1), ("congested", 0.894), ("paper_printed", 0.33)])
def test_the_ceiling_is_what_an_independent_prototype_found_and_above_the_planner(name, expected):
    scenario = load_scenario(name).updated({"slots": 40})
    bound = ceiling(scenario, 16)
    assert bound.mean() == pytest.approx(expected, abs=0.012)
    assert (evaluate(scenario, "planner", 16).per_episode["success_rate"] <= bound).all()


@pytest.mark.parametrize("name", ["congested", "disaster"])
def test_under_field_conditions_the_ceiling_is_lower_and_still_above_the_policies(name):
    field, ideal = (load_scenario(each).updated({"slots": 30}) for each in (f"{name}_field", name))
    bound = ceiling(field, 4)
    assert (bound < ceiling(ideal, 4)).all()
    for policy in ("heuristic", "planner"):
        assert (evaluate(field, policy, 4).per_episode["success_rate"] <= bound).all()


@pytest.mark.parametrize("count", [2, 3, 64, 5000])
def test_the_interval_is_student_s(count):
    samples = np.random.default_rng(0).normal(size=count)
    assert ci95(samples) == pytest.approx(stats.t.ppf(0.975, count - 1) * stats.sem(samples), rel=1e-3)
