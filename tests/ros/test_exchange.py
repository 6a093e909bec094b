"""The pieces of one slot's exchange: inboxes, messages and offers."""

import numpy as np
import pytest

from muav_mec.model.luck import episode_seeds
from muav_mec.model.records import UNSERVED
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator
from muav_mec.policy.catalog import load_policy
from muav_mec.policy.observation import observe
from muav_mec.policy.proposal import blank_proposal
from muav_mec.ros.protocol.offers import Offer, join, part_of

msg = pytest.importorskip("muav_mec_msgs.msg", reason="needs ROS 2 and our messages; use ./run test")

from rclpy.serialization import deserialize_message, serialize_message  # noqa: E402

from muav_mec.ros.nodes.fleet_tracker import FleetTracker  # noqa: E402
from muav_mec.ros.protocol import convert  # noqa: E402
from muav_mec.ros.protocol.synchroniser import SlotSynchroniser  # noqa: E402

SCENARIO = load_scenario("paper")
RUN = 9


@pytest.fixture
def world():
    """A few slots in, so that no field is still at its start value."""
    world, policy = (
        Simulator(SCENARIO, episode_seeds(1, 1)),
        load_policy("random", SCENARIO, episode_seeds(1, 1)),
    )
    for _ in range(5):
        world.step(policy.act(world.state))
    return world


def wire(message):
    return deserialize_message(serialize_message(message), type(message))


def energy(slot, run=RUN):
    return msg.Energy(stamp=msg.SlotStamp(run=run, slot=slot))


def offer(devices, uplink_hz):
    ones = np.ones(len(devices), np.float32)
    return Offer(
        np.array(devices), 0.1 * ones, uplink_hz * ones, ones, 1e9 * ones, 0 * ones, 1.0, 1e6, (0, 0, 0)
    )


def test_an_inbox_drops_and_counts_what_is_foreign_repeated_early_or_late():
    synchroniser = SlotSynchroniser(SCENARIO, RUN, "ab", follows=False)

    kept = [
        synchroniser.put("a", message) for message in (energy(0, RUN + 1), energy(1), energy(0), energy(0))
    ]

    assert kept == [False, False, True, False]
    assert synchroniser.missing == ["b"]
    assert list(synchroniser.close()) == ["a"]
    assert not synchroniser.put("b", energy(0))
    assert synchroniser.dropped == 4


def test_a_following_inbox_gives_up_a_slot_for_a_later_one_of_its_own_run():
    synchroniser = SlotSynchroniser(SCENARIO, RUN, "ab", follows=True)
    synchroniser.put("a", energy(0))

    assert not synchroniser.put("b", energy(7, RUN + 1))
    assert synchroniser.put("b", energy(2))
    assert (synchroniser.slot, synchroniser.missing, synchroniser.dropped) == (2, ["a"], 2)


def test_messages_of_the_wrong_size_are_dropped(world):
    stamp, synchroniser = msg.SlotStamp(run=RUN), SlotSynchroniser(SCENARIO, RUN, "a", follows=True)
    short = convert.to_offer(stamp, offer([1, 2], 1e6))
    short.alpha.pop()
    empty = [kind(stamp=stamp) for kind in (msg.DeviceTable, msg.Beacons, msg.Channel, msg.Proposal)]

    for message in (*empty, short, convert.to_offer(stamp, offer([20], 1e6))):
        assert not synchroniser.put("a", message)
    assert synchroniser.put("a", convert.to_offer(stamp, offer([19], 1e6)))


@pytest.mark.parametrize("value", [np.nan, np.inf, -1.0])
def test_messages_with_impossible_numbers_are_dropped(world, value):
    stamp, state = msg.SlotStamp(run=RUN), world.state
    table, channel = convert.to_table(stamp, state, 0.0), convert.to_channel(stamp, state, 0)
    battery, beacons = convert.to_energy(stamp, state, 0), convert.to_beacons(stamp, state)
    proposal = convert.to_proposal(blank_proposal(1, 20), state, 0, channel, battery)
    messages = dict(enumerate([table, channel, battery, beacons, proposal]))

    def kept():
        synchroniser = SlotSynchroniser(SCENARIO, RUN, messages, follows=True)
        return [
            synchroniser.put(sender, message) for sender, message in messages.items()
        ], synchroniser.dropped

    assert kept() == ([True] * 5, 0)
    table.bits[7] = channel.gain[19] = battery.battery_j = value
    beacons.position_m[4] = np.nan
    assert kept() == ([False] * 5, 5)


def test_a_uav_and_the_server_see_over_the_wire_exactly_what_they_see_offline(world):
    state = world.state
    stamp = msg.SlotStamp(slot=state.slot)
    table, beacons = wire(convert.to_table(stamp, state, 0.0)), wire(convert.to_beacons(stamp, state))
    proposals = {}
    for uav in range(3):
        own = wire(convert.to_channel(stamp, state, uav)), wire(convert.to_energy(stamp, state, uav))
        known = convert.state_on_uav(uav, table, beacons, *own)
        for seen, true in zip(observe(SCENARIO, known, uav), observe(SCENARIO, state, uav), strict=True):
            np.testing.assert_array_equal(seen, true)
        proposals[uav] = wire(convert.to_proposal(blank_proposal(1, 20), known, uav, *own))

    state = state._replace(idle_slots=0)  # The simulator's own count.
    for seen, true in zip(convert.state_on_server(3, table, proposals)[0], state, strict=True):
        np.testing.assert_array_equal(seen, true, strict=True)
    del proposals[1]
    assert (convert.state_on_server(3, table, proposals)[0].uav_battery_j > 0).tolist() == [
        [True, False, True]
    ]


def test_a_uav_that_does_not_commit_hovers_and_serves_nobody(world):
    action = load_policy("nearest", SCENARIO, episode_seeds(1, 1)).act(world.state)

    joined = join(SCENARIO, world.state, {uav: part_of(action, uav) for uav in (0, 2)})

    assert (action.association == 1).any()
    np.testing.assert_array_equal(
        joined.association, np.where(action.association == 1, -1, action.association)
    )
    np.testing.assert_array_equal(joined.velocity_mps[0], action.velocity_mps[0] * [[1], [0], [1]])


@pytest.mark.parametrize(("good", "poor"), [(0, 2), (2, 0)])
@pytest.mark.parametrize("poor_hz", [1e3, 0, np.nan])
def test_a_device_with_two_offers_takes_the_faster(world, good, poor, poor_hz):
    action = join(SCENARIO, world.state, {good: offer([4, 5], 2e6), poor: offer([5, 6], poor_hz)})

    assert action.association[0, 3:7].tolist() == [UNSERVED, good, good, poor]
    assert action.uplink_hz[0, 5] == 2e6


def test_two_offers_for_one_device_are_no_violation(world):
    outcome = world.step(join(SCENARIO, world.state, {0: offer([5], 6e6), 1: offer([5], 6e6)}))

    assert outcome.violations.tolist() == [0]
    assert outcome.action.uplink_hz.sum() == pytest.approx(6e6)


def test_a_real_uav_on_the_ground_is_heard_there_and_charged_no_more_than_for_hovering(world):
    tracker, report = FleetTracker(world, real=[1]), msg.Vehicle(battery_j=100e3)
    report.position_m.x, report.position_m.y = -5.0, 40.0
    tracker.note_report(1, report)

    tracker.place_real_uavs()
    assert list(tracker.beacons(msg.SlotStamp()).position_m[3:6]) == [-5, 40, 0]
    tracker.confine_real_uavs()
    outcome = world.step(join(SCENARIO, world.state, {}))

    assert outcome.uav_energy_j[0, 1] == pytest.approx(168.5 * SCENARIO.slot_s, rel=0.01)
