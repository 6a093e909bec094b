"""The lease protocol on links that lose, delay, repeat and reorder, with nodes that freeze and restart."""

import itertools
import random

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from muav_mec.allocation.leases import LeaseHolder, LeaseServer
from muav_mec.allocation.load import blank_load
from muav_mec.model.records import BACKHAUL, SERVER_CPU, UPLINK
from muav_mec.model.scenario import load_scenario

UAVS, DEVICES = 3, 9
SCENARIO = load_scenario("congested_field").updated({"uavs.count": UAVS, "devices.count": DEVICES})
WHOLE_HZ = np.array([SCENARIO.radio.uplink_hz, SCENARIO.radio.backhaul_hz, SCENARIO.server.cpu_hz])
CLUSTER = np.arange(DEVICES) % UAVS  # The UAV to which each device is near.
SILENT_SLOTS = 6
TWO_SECONDS = round(2 / SCENARIO.slot_s)


class Fleet:
    """The load lies on the cluster `busy`. A UAV in `frozen` hears nothing, and the beacons soon say so."""

    def __init__(self, seed=0):
        self.chance, self.names, self.slot = random.Random(seed), itertools.count(1), -1
        self.holders = [LeaseHolder(SCENARIO, uav, 1) for uav in range(UAVS)]
        self.restart_server()
        self.loss, self.longest_delay, self.busy, self.frozen, self.cut_off = 0.0, 0, 0, set(), set()
        self.in_flight, self.misses, self.reports = [], [0] * UAVS, [None] * UAVS

    def restart_server(self):
        self.server = LeaseServer(SCENARIO, 1, next(self.names))

    def restart_uav(self, uav):
        self.holders[uav] = LeaseHolder(SCENARIO, uav, 1)

    def holding(self, uav):
        return self.holders[uav].holding

    def fly(self, slots):
        for _ in range(slots):
            self.slot += 1
            silent = tuple(misses >= SILENT_SLOTS for misses in self.misses)
            awake = [uav for uav in range(UAVS) if uav not in self.frozen]
            for uav in awake:
                self._play(uav, silent)
            self.misses = [0 if uav in awake else misses + 1 for uav, misses in enumerate(self.misses)]
            in_use = [self.holding(uav) for uav in awake]
            assert (sum(each.budget_hz for each in in_use) <= WHOLE_HZ * (1 + 1e-9)).all()
            assert np.max(sum(each.devices.astype(int) for each in in_use)) <= 1
            self._deliver()
        return self

    def _play(self, uav, silent):
        holder = self.holders[uav]
        holder.begin_slot(self.slot, silent[uav], None if self.slot else CLUSTER[None])
        if holder.report_due:
            self.reports[uav] = holder.report(silent, self._load(uav))
            self._send(uav, self.reports[uav])
        elif holder.answer_overdue:
            self._send(uav, self.reports[uav])

    def _load(self, uav):
        load, arrivals = blank_load(1, 1, DEVICES), np.where(self.busy == CLUSTER, 1.0, 0.02)
        load.arrivals[:], load.bits_per_s[:], load.cycles_per_s[:] = arrivals, 2e6 * arrivals, 1e9 * arrivals
        load.bids[:], load.gain[:], load.backhaul_gain[:] = 1, np.where(uav == CLUSTER, 1e-9, 1e-15), 1e-9
        return load

    def _send(self, uav, message):
        for _ in range(1 + (self.chance.random() < self.loss)):
            if uav not in self.cut_off and self.chance.random() >= self.loss:
                delay = self.chance.choice([0, self.chance.randint(0, self.longest_delay)])
                self.in_flight.append((self.slot + delay, uav, message))

    def _deliver(self):
        while due := [item for item in self.in_flight if item[0] <= self.slot]:
            self.in_flight = [item for item in self.in_flight if item[0] > self.slot]
            self.chance.shuffle(due)
            for _, uav, message in due:
                if hasattr(message, "number"):
                    self.holders[uav].receive(message)
                    continue
                if self.server.began_again(uav, message):
                    self.restart_server()
                self.server.receive(uav, message)
                for receiver, lease in self.server.lend().items():
                    self._send(receiver, lease)


def uplink_share(fleet, uav):
    return fleet.holding(uav).budget_hz[0, UPLINK] / WHOLE_HZ[UPLINK]


ANY_UAV = st.integers(0, UAVS - 1)
STRETCH = st.fixed_dictionaries(
    {
        "loss": st.sampled_from([0, 0.2, 0.6]),
        "longest_delay": st.sampled_from([0, 1, 4, 40]),
        "busy": ANY_UAV,
        "frozen": st.sets(ANY_UAV, max_size=1),
        "cut_off": st.sets(ANY_UAV, max_size=2),
    }
)
RESTARTED = st.sampled_from([None, None, "server", *range(UAVS)])


@settings(max_examples=120, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
@given(
    st.integers(0, 999), st.lists(st.tuples(STRETCH, RESTARTED, st.integers(1, 40)), min_size=3, max_size=10)
)
def test_nothing_is_used_twice_whatever_happens_and_the_fleet_recovers(seed, stretches):
    fleet = Fleet(seed).fly(1)

    for conditions, restarted, slots in stretches:
        vars(fleet).update(conditions)
        if restarted == "server":
            fleet.restart_server()
        elif restarted is not None:
            fleet.restart_uav(restarted)
        fleet.fly(slots)

    vars(fleet).update(loss=0, longest_delay=0, frozen=set(), cut_off=set())
    fleet.fly(40 + TWO_SECONDS + 9 - fleet.slot % 10)  # To the end of a renewal period.
    assert sum(uplink_share(fleet, uav) for uav in range(UAVS)) == pytest.approx(1)
    assert sum(fleet.holding(uav).devices.sum() for uav in range(UAVS)) == DEVICES


def test_a_lease_that_comes_after_its_band_has_gone_to_another_is_not_taken():
    fleet = Fleet().fly(TWO_SECONDS)
    late = fleet.server.lend()[0]
    fleet.busy = 2
    fleet.fly(TWO_SECONDS)

    fleet.cut_off = {0}  # So that its next report has no answer.
    fleet.fly(10).holders[0].receive(late)

    assert uplink_share(fleet.fly(2), 0) < 0.4 < late.holding.budget_hz[0, UPLINK] / WHOLE_HZ[UPLINK]


def test_at_slot_0_each_uav_holds_an_equal_part():
    fleet = Fleet().fly(1)

    assert fleet.holding(1).budget_hz[0] == pytest.approx(WHOLE_HZ / 3)
    assert fleet.holding(1).devices[0].nonzero()[0].tolist() == [1, 4, 7]


@pytest.mark.parametrize("loss", [0, 0.2])
def test_the_band_follows_the_load_to_another_cluster_within_two_seconds(loss):
    fleet = Fleet().fly(TWO_SECONDS)
    assert uplink_share(fleet, 0) > 0.6

    fleet.busy, fleet.loss = 2, loss

    assert uplink_share(fleet.fly(TWO_SECONDS), 2) > 0.6


def test_what_a_lost_uav_held_goes_to_the_others_within_two_seconds():
    fleet = Fleet().fly(TWO_SECONDS)

    fleet.frozen = {0}
    fleet.fly(TWO_SECONDS)

    assert uplink_share(fleet, 1) + uplink_share(fleet, 2) == pytest.approx(1)
    assert (fleet.holding(1).devices | fleet.holding(2).devices).all()


def test_a_uav_that_loses_the_server_keeps_its_lease_and_forwards_nothing():
    fleet = Fleet().fly(TWO_SECONDS)
    before = fleet.holding(0)

    fleet.cut_off, fleet.busy = {0}, 2
    usable = fleet.fly(2 * TWO_SECONDS).holders[0].usable()

    np.testing.assert_array_equal(usable.devices, before.devices)
    assert usable.budget_hz[0, UPLINK] == before.budget_hz[0, UPLINK] > 0
    assert usable.budget_hz[0, BACKHAUL] == usable.budget_hz[0, SERVER_CPU] == 0


def test_a_restarted_server_lends_nothing_until_every_uav_has_reported():
    fleet = Fleet().fly(TWO_SECONDS)
    before = uplink_share(fleet, 0)

    fleet.restart_server()
    fleet.cut_off, fleet.busy = {1}, 2
    assert uplink_share(fleet.fly(TWO_SECONDS), 0) == before

    fleet.cut_off = set()
    assert uplink_share(fleet.fly(TWO_SECONDS), 2) > 0.6
