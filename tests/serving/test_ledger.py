"""The broker's books and the prediction, on a clock of the test's own."""

import math
import random

import numpy as np
import pytest

from muav_mec.config.fleet_file import load_serving
from muav_mec.errors import InputError
from muav_mec.model.luck import episode_seeds
from muav_mec.resources import CONFIG_DIR
from muav_mec.serving.ledger import Ledger
from muav_mec.serving.load import Arrival
from muav_mec.serving.messages import Decline, Done, Grant, Post, Redirect
from muav_mec.serving.prediction import at_load, draw_arrivals, successes
from muav_mec.serving.world import LiveRollout
from muav_mec.study.evaluation import evaluate

SCENARIO, SERVING = load_serving(CONFIG_DIR / "fleets" / "testbed.yaml")
CAPACITY_HZ, CYCLES_PER_BYTE = 1.5e9, 8 * 500


def post(name, device=0, body_bytes=1024, **values):
    values = {"deadline_s": 0.5, "wait_s": 0.2} | values
    return Post(task=str(name), device=device, service="tones", body_bytes=body_bytes, **values)


@pytest.mark.parametrize(
    ("body_bytes", "per_s"), [(1024, 10), (40960, 0.25 * CAPACITY_HZ / 40960 / CYCLES_PER_BYTE)]
)
def test_a_device_gets_its_rate_of_tasks_or_its_share_of_the_cpus_through_any_uavs(body_bytes, per_s):
    told = []
    ledger = Ledger(SCENARIO, SERVING, lambda _, verdict: told.append(verdict))
    for index in range(10_000):
        ledger.post(index % 3, post(index, body_bytes=body_bytes), index / 100)
        ledger.finish(str(index), True, index / 100)
    assert 10_000 - len(told) == pytest.approx(100 * per_s, rel=0.02)
    assert all(verdict.retry_s > 0 for verdict in told)


def test_a_task_follows_its_lease_and_keeps_its_grant():
    told = []
    ledger = Ledger(SCENARIO, SERVING, lambda *said: told.append(said))
    ledger.post(0, post("a"), 0.0)
    ledger.lend(1, [0])
    ledger.lend(1, [])
    ledger.grant(ledger.waiting[0][0], 2, grant := Grant(task="a", alpha=1, uplink_bps=1, backhaul_bps=1))
    for gateway in (1, 2):
        ledger.post(gateway, post("a", redirected=True), 0.01)
    assert told == [(0, Redirect(task="a", uav=1)), (1, Redirect(task="a", uav=2)), (2, grant)]


def test_whatever_happens_each_task_ends_once_and_nothing_stays_behind():
    chance, told = random.Random(1), []
    ledger = Ledger(SCENARIO, SERVING, lambda _, verdict: told.append(verdict))
    for step in range(3000):
        now_s, device, uav = step / 100, chance.randrange(3), chance.randrange(3)
        ledger.post(uav, post(step, device), now_s)
        earlier = max(step - chance.randrange(20), 0)
        match chance.randrange(5):
            case 0:
                ledger.lend(uav, [device])
            case 1 if ledger.waiting[device]:
                ledger.grant(
                    ledger.waiting[device][0], uav, Grant(task="", alpha=1, uplink_bps=1, backhaul_bps=1)
                )
            case 2:
                ledger.finish(str(earlier), False, now_s)
            case 3:
                ledger.post(uav, post(earlier, device, redirected=True), now_s)
            case 4:
                ledger.expire(now_s, now_s + 0.04)
    ledger.expire(100.0, 100.04)
    past_limits = sum(isinstance(verdict, Decline) and verdict.retry_s > 0 for verdict in told)
    assert sum(map(len, ledger.results)) == 3000 - past_limits > 500
    assert not any([*ledger.waiting, *ledger._open, ledger._tasks])


def test_a_slow_link_comes_to_be_granted_the_rate_that_was_measured():
    told = []
    rollout = LiveRollout(
        SCENARIO, SERVING, episode_seeds(0, 1), lambda _, verdict: told.append(verdict), False
    )
    for second in range(12):
        rollout.ledger.post(0, post(second), second)
        rollout.show(second)
        rollout.world.grant(0, 0, 0.5, (0.1, 1e6), (1.0, 1e6))
        rollout.world.finish(Done(task=str(second), success=True, uplink_bps=2e6, backhaul_bps=1e12), second)
    distance_m = math.dist(rollout.state.uav_position_m[0, 0], [*rollout.state.device_position_m[0, 0], 0])
    free_space_bps = 1e6 * math.log2(1 + 0.1 * 1e-4 / distance_m**2 / (10**-20.4 * 1e6))
    assert told[0].uplink_bps == pytest.approx(free_space_bps, rel=1e-3)
    assert told[-1].uplink_bps == pytest.approx(2e6, rel=0.03)  # It creeps back towards the model.
    assert told[-1].backhaul_bps == pytest.approx(told[0].backhaul_bps)  # No faster than the model says.


def test_the_load_is_the_offered_cycles_over_the_capacity_and_a_seed_fixes_it():
    arrivals = draw_arrivals(SCENARIO, SERVING, 2, 100, 3)
    offered_hz = sum(arrival.body_bytes for arrival in arrivals) * CYCLES_PER_BYTE / 100
    assert offered_hz == pytest.approx(2 * CAPACITY_HZ, rel=0.03)
    assert min(arrival.deadline_s for arrival in arrivals) >= 5 * SCENARIO.slot_s
    assert (
        arrivals == draw_arrivals(SCENARIO, SERVING, 2, 100, 3) != draw_arrivals(SCENARIO, SERVING, 2, 100, 4)
    )
    with pytest.raises(InputError, match="load: "):
        draw_arrivals(SCENARIO, SERVING, 100, 1, 0)


def test_the_prediction_is_near_the_plain_simulator_s_score():
    plain = evaluate(at_load(SCENARIO, SERVING, 2).updated({"slots": 500}), "heuristic", 1, 5).summary()
    arrivals = draw_arrivals(SCENARIO, SERVING, 2, 20, 5)
    assert successes(SCENARIO, SERVING, "heuristic", arrivals, 5).mean() == pytest.approx(
        plain["success_rate"], abs=0.05
    )


def test_the_prediction_includes_the_wait_for_a_slot():
    """Alone, such a task needs about 20 ms of its 45."""
    early, late = ([Arrival(at_s, 0, 1024, 0.045)] for at_s in (0.001, 0.039))
    assert [successes(SCENARIO, SERVING, "heuristic", each, 0).mean() for each in (early, late)] == [0, 1]


@pytest.mark.parametrize("items", [1, 20, 80])
def test_a_greedy_device_does_not_starve_the_others(items):
    others = [each for each in draw_arrivals(SCENARIO, SERVING, 0.5, 10, 0) if each.device]
    arrivals = sorted(others + [Arrival(step / 100, 0, 1024 * items, 0.7) for step in range(1000)])
    is_other = np.array([each.device > 0 for each in arrivals])
    assert successes(SCENARIO, SERVING, "heuristic", arrivals, 0)[is_other].mean() > 0.75
