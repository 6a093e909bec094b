"""A flight with no last slot, and the timers that pace it."""

import numpy as np
import pytest

from muav_mec.model.luck import episode_seeds
from muav_mec.policy.catalog import load_policy
from muav_mec.ros.nodes import timers
from muav_mec.ros.nodes.rolling_window import RollingWindow


def fly(world, window_slots, slots):
    endless, policy = (
        RollingWindow(world, window_slots),
        load_policy("random", world.scenario, episode_seeds(0, 1)),
    )
    for _ in range(slots):
        state = world.state
        yield state, endless.carry_on(state, world.step(policy.act(state)))


def test_success_rates_cover_the_tasks_of_the_latest_slots(start):
    flown = list(fly(start(slots=10, tasks__arrival_probability=0.5), 8, 25))

    arrived = sum(state.bits[0] > 0 for state, _ in flown[-8:])
    successes = sum(outcome.success[0] for _, outcome in flown[-8:])
    assert 0 < successes.sum() < arrived.sum() < 8 * 20
    assert flown[-1][1].success_rate[0] == pytest.approx(successes / arrived.clip(1))


def test_devices_are_recharged_after_the_scenarios_slots(start):
    batteries_j = [state.device_battery_j.sum() for state, _ in fly(start(slots=10), 8, 21)]

    assert batteries_j[0] == batteries_j[10] == batteries_j[20] > batteries_j[19]


def test_a_timer_keeps_its_phase_and_drops_the_beats_that_it_missed(monkeypatch):
    now_s, beats_s = 0.0, []
    monkeypatch.setattr(timers.time, "monotonic", lambda: now_s)
    timer = timers.Timer(1.0, lambda: beats_s.append(now_s), lambda _: None)
    timer.start()

    waits_s = []
    for now_s in (0.5, 1.25, 1.5, 4.75, 5.0):  # noqa: B007
        waits_s.append(timers.fire_due([timer]))

    assert (beats_s, waits_s) == ([1.25, 4.75, 5.0], [0.5, 0.75, 0.5, 0.25, 1.0])
    timer.stop()
    assert timers.fire_due([timer]) == np.inf
