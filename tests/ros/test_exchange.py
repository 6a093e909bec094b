"""The pieces of one slot's exchange: inboxes, messages and offers."""

import numpy as np
import pytest

from muav_mec.allocation.leases import Holding, Lease, Report
from muav_mec.allocation.load import LoadEstimator
from muav_mec.config.faults import Fault
from muav_mec.model.luck import episode_seeds
from muav_mec.model.records import UNSERVED
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator
from muav_mec.policy.catalog import load_policy
from muav_mec.policy.observation import observe
from muav_mec.policy.proposal import blank_proposal

msg = pytest.importorskip("muav_mec_msgs.msg", reason="needs ROS 2 and our messages; use ./run test")

from geometry_msgs.msg import Point  # noqa: E402
from rclpy.serialization import deserialize_message, serialize_message  # noqa: E402

from muav_mec.ros.nodes.fleet_tracker import FleetTracker  # noqa: E402
from muav_mec.ros.protocol import convert, lease_messages  # noqa: E402
from muav_mec.ros.protocol.fault_injection import LINK, FaultInjector  # noqa: E402
from muav_mec.ros.protocol.offers import fill_offer, join  # noqa: E402
from muav_mec.ros.protocol.synchroniser import SlotSynchroniser  # noqa: E402
from muav_mec.ros.protocol.validation import is_valid  # noqa: E402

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
    each = {"device_power_w": 0.1, "uplink_hz": uplink_hz, "alpha": 1, "uav_cpu_hz": 1e9, "server_cpu_hz": 0}
    arrays = {name: [value] * len(devices) for name, value in each.items()}
    return msg.Offer(
        stamp=msg.SlotStamp(run=RUN), devices=devices, uav_power_w=1.0, backhaul_hz=1e6, **arrays
    )


def inputs_of(state):
    inputs = convert.SlotInputs(RUN, 3)
    inputs.describe(state)
    return inputs


def proposal_of(state, uav, channel, energy):
    message = msg.Proposal(stamp=channel.stamp, channel=channel, energy=energy)
    return convert.fill_proposal(message, blank_proposal(1, 20), state, uav)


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
    short = offer([1, 2], 1e6)
    short.alpha.pop()
    empty = [
        kind(stamp=stamp)
        for kind in (msg.DeviceTable, msg.Beacons, msg.Channel, msg.Proposal, msg.Report, msg.Lease)
    ]

    for message in (*empty, short, offer([20], 1e6)):
        assert not synchroniser.put("a", message)
    assert synchroniser.put("a", offer([19], 1e6))


@pytest.mark.parametrize("value", [np.nan, np.inf, -1.0])
def test_messages_with_impossible_numbers_are_dropped(world, value):
    inputs = inputs_of(world.state)
    table, beacons, channel, battery = inputs.table, inputs.beacons, inputs.channels[0], inputs.energies[0]
    proposal = proposal_of(world.state, 0, channel, battery)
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


@pytest.mark.parametrize(("gain", "is_taken"), [(0.0, True), (np.nan, False), (np.inf, False), (-1.0, False)])
def test_long_arrays_are_checked_too(gain, is_taken):
    channel = msg.Channel(gain=[1e-9] * 499 + [gain])

    assert is_valid(channel, SCENARIO.updated({"devices.count": 500})) == is_taken


def test_a_uav_and_the_server_see_over_the_wire_exactly_what_they_see_offline(world):
    state, inputs = world.state, inputs_of(world.state)
    table, beacons, server = wire(inputs.table), wire(inputs.beacons), convert.KnownWorld(3, 20, 500)
    proposals = {}
    for uav in range(3):
        own = wire(inputs.channels[uav]), wire(inputs.energies[uav])
        known = convert.KnownWorld(3, 20, 500).on_uav(uav, table, beacons, *own)
        for seen, true in zip(observe(SCENARIO, known, uav), observe(SCENARIO, state, uav), strict=True):
            np.testing.assert_array_equal(seen, true)
        proposals[uav] = wire(proposal_of(known, uav, *own))

    state = state._replace(arrived=np.empty((0, 0), np.float32))  # The simulator's own count.
    for seen, true in zip(server.on_server(table, proposals)[0], state, strict=True):
        np.testing.assert_array_equal(seen, true, strict=True)
    del proposals[1]
    assert (server.on_server(table, proposals)[0].uav_battery_j > 0).tolist() == [[True, False, True]]


def test_a_report_and_a_lease_cross_the_wire_unchanged(world):
    estimator, holding = (
        LoadEstimator(SCENARIO, 1, 2, 1),
        Holding(np.arange(20)[None] % 7 == 3, np.array([[1 / 3, 2e6, 0]])),
    )
    estimator.add(world.state, np.ones((1, 20), np.float32))
    report, lease = (
        Report(5, 2**63, holding, (True, False, False), estimator.load),
        Lease(2**63, 4, 5, 6, holding),
    )

    sent = wire(lease_messages.to_report(RUN, report, False)), wire(lease_messages.to_lease(RUN, lease))

    assert all(is_valid(message, SCENARIO) for message in sent)
    np.testing.assert_equal(lease_messages.from_report(sent[0]), report)
    np.testing.assert_equal(lease_messages.from_lease(sent[1], 20), lease)


@pytest.mark.parametrize(
    ("devices", "budget_hz"), [([20], [1, 1, 1]), ([0], [1, -1, 1]), ([0], [np.nan, 1, 1])]
)
def test_an_impossible_lease_is_not_valid(devices, budget_hz):
    assert not is_valid(msg.Lease(devices=devices, budget_hz=budget_hz), SCENARIO)


@pytest.mark.parametrize(
    "spoilt",
    [
        {"position_m": Point(x=np.nan)},
        {"claim_m": [1.0]},
        {"claim_m": [1.0, np.inf]},
        {"hears": [True] * 4},
        {"battery_j": np.nan},
        {"age_s": -1.0},
        {"doubt_m": -1.0},
    ],
)
def test_an_impossible_pose_is_not_valid(spoilt):
    sound = {"hears": [True] * 3, "claim_m": [1.0, 2.0]}

    assert is_valid(msg.Vehicle(**sound), SCENARIO)
    assert not is_valid(msg.Vehicle(**sound | spoilt), SCENARIO)


def test_faults_of_the_ground_link_spare_all_other_messages():
    faults = [Fault(kind="link_delay", delay_s=0.02), Fault(kind="link_loss", share=0.2)]
    injector, message = FaultInjector(faults, 0.04, "seed"), energy(1)

    on_link = [injector.deliveries(message, [LINK]) for _ in range(1000)]

    assert on_link.count(([], 0.0)) == pytest.approx(200, abs=40)
    assert on_link.count(([], 0.0)) + on_link.count(([message], 0.02)) == 1000
    assert all(injector.deliveries(message, []) == ([message], 0.0) for _ in range(100))


def test_a_uav_that_does_not_commit_hovers_and_serves_nobody(world):
    action = load_policy("nearest", SCENARIO, episode_seeds(1, 1)).act(world.state)

    joined = join(SCENARIO, world.state, {uav: fill_offer(msg.Offer(), action, uav) for uav in (0, 2)})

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
    assert list(tracker.correct(inputs_of(world.state).beacons).position_m[3:6]) == [-5, 40, 0]
    tracker.confine_real_uavs()
    outcome = world.step(join(SCENARIO, world.state, {}))

    assert outcome.uav_energy_j[0, 1] == pytest.approx(168.5 * SCENARIO.slot_s, rel=0.01)
