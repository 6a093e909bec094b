"""`general` on random scenarios that it was neither trained nor tuned on, and on the built-in ones.

./run exec python benchmarks/generality.py [POLICY]

Scenarios are drawn until `planner` scores 0.5 to 0.95 on 30 of them under the paper's assumptions. The same
30 are then flown under field conditions.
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


def random_rows(policy):
    for number, paper, field, planner in kept_scenarios():
        row = [planner, *(success(each, name) for each in (paper, field) for name in (policy, "heuristic"))]
        sizes = f"{number:8} {paper.uavs.count:4} {paper.devices.count:7}"
        print(sizes, *(f"{value:9.3f}" for value in row), flush=True)
        yield row


def report(name, gaps):
    interval = ci95(gaps)
    print(f"{name}: mean {gaps.mean():+.4f} +/- {interval:.4f}, from {gaps.min():+.4f} to {gaps.max():+.4f}")


if __name__ == "__main__":
    policy = sys.argv[1] if len(sys.argv) > 1 else "general"
    print(" " * 24 + "the paper's assumptions".ljust(30) + "field conditions")
    print("scenario UAVs devices   planner    policy heuristic    policy heuristic")
    rows = np.array(list(itertools.islice(random_rows(policy), SCENARIOS)))
    print(f"{'mean':21}", *(f"{value:9.3f}" for value in rows.mean(0)))
    planner, on_paper, rule_on_paper, in_field, rule_in_field = rows.T
    report("the paper's assumptions, policy less planner", on_paper - planner)
    report("the paper's assumptions, heuristic less planner", rule_on_paper - planner)
    report("field conditions, policy less heuristic", in_field - rule_in_field)
    for name in ("paper", "congested", "disaster", "endurance"):
        own, other = (success(load_scenario(name), each, 64) for each in (name, policy))
        print(f"{name}: its own model {own:.4f}, policy {other:.4f} ({other - own:+.4f})")
