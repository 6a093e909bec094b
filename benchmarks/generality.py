"""`general` on random scenarios that it was neither trained nor tuned on, and on the built-in ones.

./run exec python benchmarks/generality.py [POLICY]

Scenarios are drawn until `planner` scores 0.5 to 0.95 on 30 of them under the paper's assumptions. The same
30 are then flown under field conditions. To show how much there is to gain over `heuristic`, it and `planner`
also fly them by an exchange whose round trip costs nothing, which no real fleet has.
"""

import itertools
import sys

import numpy as np

from muav_mec.config.random_scenario import random_scenario
from muav_mec.model.scenario import load_scenario
from muav_mec.study.comparison import ci95
from muav_mec.study.evaluation import evaluate

SEED, SCENARIOS, EPISODES = 2029, 30, 4


def success(scenario, policy, episodes=EPISODES):
    return evaluate(scenario, policy, episodes, SEED).summary()["success_rate"]


def kept_scenarios():
    """Each one's number, itself under both conditions, and the planner's success."""
    for number in itertools.count():
        paper, field = (random_scenario(np.random.default_rng([SEED, number]), c) for c in ("paper", "field"))
        if 0.5 <= (planner := success(paper, "planner")) <= 0.95:
            yield number, paper, field, planner


def with_free_exchange(scenario):
    """Deadlines are longer by the round trip. So are the slots, and UAVs fly as far in each as before."""
    trip_s, uavs = 2 * scenario.control.link_delay_s, scenario.uavs
    slower = scenario.slot_s / (scenario.slot_s + trip_s)
    return scenario.updated(
        {
            "control.coordination": "exchange",
            "tasks.deadline_s": [deadline_s + trip_s for deadline_s in scenario.tasks.deadline_s],
            "slot_s": scenario.slot_s + trip_s,
            "uavs.speed_mps": uavs.speed_mps * slower,
            "uavs.climb_mps": uavs.climb_mps * slower,
        }
    )


def random_rows(policy):
    for number, paper, field, planner in kept_scenarios():
        row = [planner, *(success(each, name) for each in (paper, field) for name in (policy, "heuristic"))]
        row += [success(with_free_exchange(field), name) for name in ("heuristic", "planner")]
        sizes = f"{number:8} {paper.uavs.count:4} {paper.devices.count:7}"
        print(sizes, *(f"{value:9.3f}" for value in row), flush=True)
        yield row


def report(name, gaps):
    interval = ci95(gaps)
    print(f"{name}: mean {gaps.mean():+.4f} +/- {interval:.4f}, from {gaps.min():+.4f} to {gaps.max():+.4f}")


if __name__ == "__main__":
    policy = sys.argv[1] if len(sys.argv) > 1 else "general"
    print(" " * 24 + "the paper's assumptions".ljust(30) + "field conditions".ljust(20) + "a free exchange")
    print("scenario UAVs devices   planner    policy heuristic    policy heuristic heuristic   planner")
    rows = np.array(list(itertools.islice(random_rows(policy), SCENARIOS)))
    print(f"{'mean':21}", *(f"{value:9.3f}" for value in rows.mean(0)))
    planner, on_paper, rule_on_paper, in_field, rule_in_field, free_rule, free_planner = rows.T
    report("the paper's assumptions, policy less planner", on_paper - planner)
    report("the paper's assumptions, heuristic less planner", rule_on_paper - planner)
    report("field conditions, policy less heuristic", in_field - rule_in_field)
    report("heuristic, a free exchange less leases", free_rule - rule_in_field)
    report("a free exchange, planner less heuristic", free_planner - free_rule)
    for name in ("paper", "congested", "disaster", "endurance"):
        own, other = (success(load_scenario(name), each, 64) for each in (name, policy))
        print(f"{name}: its own model {own:.4f}, policy {other:.4f} ({other - own:+.4f})")
