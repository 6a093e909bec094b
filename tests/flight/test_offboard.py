"""The link to an autopilot, against a vehicle on a real socket. The test steps the time of both."""

import csv
import hashlib
import socket
import threading

import numpy as np
import pytest

pytest.importorskip("pymavlink")

from vehicle import EAST_M, NORTH_M, Vehicle, fleet_of

from muav_mec.config.fleet_file import AutopilotLink
from muav_mec.flight import link
from muav_mec.flight.offboard import SETPOINT_S
from muav_mec.flight.orders import Word

ARM, TAKE_OFF, SET_MODE = 400, 22, 176
ALOFT = (150, 150, 30)


@pytest.fixture
def steered(bench, kind):
    stage = bench(kind)
    stage.wishes[0] = (0, 0, 0)
    yield stage.hand_over(ALOFT)
    assert not stage.crafts[0].commands(ARM) + stage.crafts[0].commands(TAKE_OFF)


def fly(stage, seconds, wish_mps):
    stage.wishes[0] = wish_mps
    stage.wait(seconds)
    return stage.crafts[0]


def test_pose_and_battery_are_the_vehicles_and_nothing_is_commanded_unasked(bench, kind):
    stage = bench(kind)
    (vehicle,), autopilot = stage.crafts, stage.controller().autopilot
    vehicle.lift(200, 70, 35)
    vehicle.charge(0.6)

    stage.wait(2)

    assert autopilot.position_m == pytest.approx([200, 70, 35], abs=0.05)
    assert autopilot.place_deg == pytest.approx((47 + 70 / NORTH_M, 8 + 200 / EAST_M), abs=1e-6)
    assert stage.controller().guidance.battery_j == pytest.approx(0.6 * 200e3)
    assert vehicle.setpoints == vehicle.commands(SET_MODE) == []
    assert {(m.get_srcSystem(), m.get_srcComponent()) for m in vehicle.heard} == {(1, 191)}


def test_east_north_and_up_go_out_as_north_east_and_down(steered):
    vehicle = fly(steered, 3, (3, -2, 1))

    *_, last = (m for m in vehicle.heard if m.get_type() == "SET_POSITION_TARGET_LOCAL_NED")
    assert (last.vx, last.vy, last.vz, last.yaw_rate) == pytest.approx((-2, 3, -1, 0), abs=1e-3)
    assert np.sign(vehicle.velocity_mps).tolist() == [1, -1, 1]
    assert steered.controller().autopilot.velocity_mps == pytest.approx(vehicle.velocity_mps, abs=0.01)


def test_a_position_that_the_estimator_calls_invalid_commands_zero(steered):
    vehicle = fly(steered, 3, (5, 0, 0))
    vehicle.has_fix = False

    steered.wait(0.9)

    assert not vehicle.setpoints[-1][1].any()
    assert "position: the autopilot has none" in steered.status(0)


@pytest.mark.parametrize(("outage_s", "speed_mps"), [(1, 5), (3, 0)])
@pytest.mark.parametrize("lost", ["tasks", "position", "time"])
def test_the_policy_goes_on_after_a_gap_but_not_after_an_outage(bench, lost, outage_s, speed_mps):
    stage = bench("ardupilot").hand_over((50, 150, 30))
    vehicle = fly(stage, 1, (5, 0, 0))

    for is_lost, seconds in ((True, outage_s), (False, 5)):
        stage.set_ground_station(not (is_lost and lost == "tasks"))
        vehicle.has_fix, stage.hung = (
            not (is_lost and lost == "position"),
            {0} if is_lost and lost == "time" else set(),
        )
        stage.wait(seconds)

    assert vehicle.speed_mps == pytest.approx(speed_mps, abs=0.2)
    assert ("outage" in stage.status(0)) == (not speed_mps)


@pytest.mark.parametrize("hangs_after_s", [6, 9, 12])
def test_flat_out_at_the_fence_the_vehicle_stops_inside_even_if_the_node_hangs(steered, hangs_after_s):
    steered.crafts[0].drag_per_s = 1e-3  # Drag would help it to stop.
    vehicle = fly(steered, hangs_after_s, (1e9, 0, 1e9))
    steered.hung.add(0)
    steered.wait(8)

    track_m = np.array(vehicle.track_m)
    assert np.diff(track_m[:, 0]).max() / SETPOINT_S > 9.99
    assert max(velocity_mps[0] for _, velocity_mps in vehicle.setpoints) == pytest.approx(10)
    assert track_m[:, 0].max() < 280
    assert track_m[:, 2].max() < 80
    assert vehicle.speed_mps < 1e-6


def test_px4_keeps_its_margins_at_the_end_of_a_run_downwind_at_the_fence_or_a_peer(bench):
    """Its velocity loop lags the drag. The fleet file allows 2 m for each position's error."""
    stage = bench("px4", "px4", "ardupilot")
    stage.wishes = {0: (100, 0, 0), 1: (100, 0, 0), 2: (0, 0, 0)}
    for craft in stage.crafts:
        craft.blow(8)

    stage.hand_over((180, 250, 30), (100, 50, 30), (200, 50, 30)).wait(30)

    assert 2 < stage.least.ours_to_fence_m < 3
    assert 14 < stage.least.between_ours_m < 18


def test_a_gust_moves_a_px4_that_the_filter_has_stopped_by_less_than_the_margin_and_its_cushion(bench):
    stage = bench("px4").hand_over((277, 150, 30))
    stage.crafts[0].blow(8)

    fly(stage, 6, (3, 0, 0))

    assert 0 < stage.least.ours_to_fence_m < 2


def test_the_built_in_px4_drifts_as_its_simulator_did():
    """Told a velocity of zero, that was carried 19.8 m by a gust of 8 m/s."""
    vehicle = Vehicle("px4")
    vehicle.lift(*ALOFT)
    vehicle.blow(8)

    for _ in range(1000):
        vehicle.move(np.zeros(3), 3, True, SETPOINT_S)
    vehicle.close()

    assert vehicle.position_m[0] - ALOFT[0] == pytest.approx(19.8, abs=0.5)


def test_a_vehicle_whose_altitude_reads_high_is_truly_in_the_band_before_it_moves_sideways(bench, kind):
    stage = bench(kind)
    vehicle, stage.wishes[0] = stage.crafts[0], (10, 0, -1)
    vehicle.datum_error_m = 1.9

    stage.hand_over((150, 150, 15)).wait_for("the policy", lambda: vehicle.position_m[0] > 150.3)

    assert vehicle.position_m[2] > 20


def test_noise_in_the_pose_does_not_stop_a_vehicle_that_presses_on_the_floor_and_the_fence(bench):
    stage, noise = bench("ardupilot").hand_over((270, 30, 24)), np.random.default_rng(0)
    vehicle = fly(stage, 10, (3, 0, -3))
    first = len(vehicle.setpoints)

    for _ in range(400):
        vehicle.velocity_mps += noise.normal(0, 0.05, 3)
        fly(stage, SETPOINT_S / 2, (3, 6, -3))

    assert min(velocity_mps[1] for _, velocity_mps in vehicle.setpoints[first + 1 :]) > 5.9


def test_a_known_pad_takes_the_datums_error_out_of_the_altitude(bench, kind):
    vehicle = Vehicle(kind, pad_m=(150, 150, 8))
    vehicle.datum_error_m = 7
    vehicle.parameters |= {"RTL_ALT": 3100} if kind == "ardupilot" else {"RTL_RETURN_ALT": 31.0}
    stage = bench(vehicle, uavs=[{"id": 0, "autopilot": vehicle.entry, "pad_altitude_m": 8}])

    fly(stage.hand_over((150, 150, 25)), 8, (0, 0, -3))

    assert 22 < vehicle.position_m[2] < 24


@pytest.mark.parametrize("tells", [True, False])
def test_ground_contact_raises_an_alarm_and_ends_the_policy(steered, tells):
    vehicle = fly(steered, 1, (3, 0, 0))

    if tells:
        vehicle.ground_m = vehicle.position_m[2]
    else:  # It is caught on a slope, and takes itself to be flying.
        vehicle.move = lambda *_: setattr(vehicle, "velocity_mps", np.zeros(3))
    steered.wait(7)

    assert "ground contact" in steered.status(0)
    assert steered.controller().control in ("waiting", "holding")


@pytest.mark.parametrize(
    ("position_m", "alarm"),
    [((284, 150, 30), "fence: 4.0 m outside the fence"), ((150, 150, 85), "fence: outside the band, at 85 m"),
     ((106, 100, 30), "separation: uav_1 is 6.0 m away")],
)  # fmt: skip
def test_alarms_sound_whoever_steers(bench, position_m, alarm):
    stage = bench("ardupilot", "px4")
    stage.crafts[1].lift(100, 100, 30)
    stage.crafts[0].lift(*position_m)

    stage.wait(1)

    assert alarm in stage.status(0)


def test_a_gauge_that_fails_in_the_air_raises_an_alarm(bench):
    stage = bench("px4").hand_over(ALOFT)
    stage.crafts[0].charge(-0.01)  # MAVLink's -1%, for a charge that is not known.

    stage.wait(1)

    assert "battery: its charge is unknown" in stage.status(0)


def test_the_log_keeps_the_velocities_the_place_the_mode_and_the_nearest_peer(bench):
    stage = bench("px4", "ardupilot")
    stage.crafts[1].lift(60, 150, 30)
    vehicle = fly(stage.hand_over(ALOFT), 1, (30, 0, 0))

    *_, row = csv.DictReader(stage.controller().log.path.read_text().splitlines())

    assert (row["format"], row["control"], row["mode"], row["nearest_peer"]) == (
        "2",
        "steering",
        "OFFBOARD",
        "1",
    )
    assert (float(row["policy_vx_mps"]), float(row["filter_vx_mps"])) == (30, 10)
    assert float(row["x_m"]) == pytest.approx(vehicle.position_m[0], abs=0.2)
    assert float(row["nearest_peer_m"]) == pytest.approx(vehicle.position_m[0] - 60, abs=0.3)
    assert float(row["latitude_deg"]) == pytest.approx(47 + vehicle.position_m[1] / NORTH_M, abs=2e-6)


def keyed(bench, vehicle, **entry):
    return bench(vehicle, uavs=fleet_of(vehicle.entry | entry)["uavs"])


def test_with_a_key_both_ways_are_signed(bench, kind, tmp_path):
    (tmp_path / "key").write_text("open sesame\n")
    vehicle = Vehicle(kind, key=hashlib.sha256(b"open sesame").digest())

    keyed(bench, vehicle, signing_key_file="key").hand_over(ALOFT)

    assert all(message.get_signed() for message in vehicle.heard)


@pytest.mark.parametrize("key", [None, bytes(32)])
def test_with_a_key_a_vehicle_that_lacks_it_is_not_believed(bench, tmp_path, key):
    (tmp_path / "key").write_text("ab" * 32)

    reply = keyed(bench, Vehicle("px4", key=key), signing_key_file="key").tell(Word.STEER)

    assert "not signed with our key; PX4 signs only from 1.18" in reply.text


def test_another_systems_autopilot_is_named_and_ignored(bench):
    reply = keyed(bench, Vehicle("px4"), system_id=2).tell(Word.STEER)

    assert "it has system 1, and the fleet file says 2" in reply.text


def test_a_handshake_that_is_not_answered_holds_up_nothing():
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as server,
        socket.create_connection(server.getsockname()),
    ):
        threads = threading.active_count()  # The server's queue is now full, so it ignores the next.
        slow = link.Link(
            AutopilotLink(kind="px4", link=f"tcp:127.0.0.1:{server.getsockname()[1]}", system_id=1)
        )

        for _ in range(3):
            slow.open()

        assert (slow.is_open, slow.receive(), threading.active_count()) == (False, [], threads + 1)
