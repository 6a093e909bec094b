"""The link to an autopilot, against a vehicle on a real socket. The test steps the time of both."""

import csv
import hashlib

import numpy as np
import pytest

pytest.importorskip("pymavlink")

from vehicle import Vehicle, fleet_of

from muav_mec.config.fleet_file import load_fleet
from muav_mec.flight.autopilot import Autopilot
from muav_mec.flight.log import FlightLog
from muav_mec.flight.offboard import SETPOINT_S, OffboardController
from muav_mec.safety.braking import in_flight

ARM, TAKE_OFF, SET_MODE = 400, 22, 176


class Flight:
    def __init__(self, vehicle, file):
        fleet = load_fleet(file)
        self.vehicle = vehicle
        self.autopilot = Autopilot(fleet.autopilots[0], fleet.file.origin)
        self.controller = OffboardController(
            fleet.scenario, in_flight(fleet.file.limits), 0, self.autopilot, FlightLog(file.parent, 0)
        )
        self.fly(3)

    @property
    def control(self):
        return self.controller.authority.control

    def fly(self, seconds, wanted_mps=(0, 0, 0), ticking=True):
        """None for `wanted_mps` stands for a policy that has stopped."""
        for _ in range(round(seconds / SETPOINT_S)):
            self.vehicle.step(SETPOINT_S)
            now_s = self.vehicle.now_s
            if wanted_mps is not None:
                pose = self.autopilot.position_m[None, None], self.autopilot.velocity_mps[None, None]
                self.controller.peers.hear(*pose, np.zeros(1), now_s)
                self.controller.want(np.array(wanted_mps, float), now_s)
            if ticking:
                self.controller.tick(now_s)
        return self

    def steer(self):
        return self.controller.steer(self.vehicle.now_s)

    def hand_over(self):
        assert self.steer() is None
        assert self.fly(2).control == "steering"
        return self


@pytest.fixture(params=["ardupilot", "px4"])
def connect(request, write_yaml):
    flights = []

    def connect(key=None, **entry):
        vehicle = Vehicle(request.param, key=key)
        flights.append(Flight(vehicle, write_yaml("fleet.yaml", fleet_of(vehicle.entry | entry))))
        return flights[-1]

    yield connect
    for flight in flights:
        flight.autopilot.link.close()
        flight.vehicle.close()
        assert not flight.vehicle.commands(ARM) + flight.vehicle.commands(TAKE_OFF)


def test_pose_and_battery_are_the_vehicles_and_nothing_is_commanded_unasked(connect):
    flight = connect()
    flight.vehicle.position_m[:], flight.vehicle.battery_percent = (200, 70, 35), 60

    flight.fly(2, (5, 0, 0))

    assert flight.autopilot.position_m == pytest.approx([200, 70, 35], abs=0.05)
    assert flight.controller.battery_j == pytest.approx(0.6 * 200e3)
    assert flight.vehicle.setpoints == flight.vehicle.commands(SET_MODE) == []
    assert {(m.get_srcSystem(), m.get_srcComponent()) for m in flight.vehicle.heard} == {(1, 191)}


def test_east_north_and_up_go_out_as_north_east_and_down(connect):
    flight = connect().hand_over().fly(3, (3, -2, 1))

    *_, last = (m for m in flight.vehicle.heard if m.get_type() == "SET_POSITION_TARGET_LOCAL_NED")
    assert (last.vx, last.vy, last.vz, last.yaw_rate) == pytest.approx((-2, 3, -1, 0))
    assert flight.autopilot.velocity_mps == pytest.approx([3, -2, 1], abs=0.01)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"armed": False}, "not flying"),
        ({"has_fix": False}, "no position"),
        ({"position_m": np.array([5.0, 150, 30])}, "outside the fence"),
    ],
)
def test_a_vehicle_that_is_not_ready_is_not_taken_over(connect, fault, words):
    flight = connect()
    vars(flight.vehicle).update(fault)

    assert words in flight.fly(2).steer()
    assert flight.fly(2).vehicle.setpoints == []


def test_a_pilot_who_changes_mode_keeps_the_vehicle_until_it_is_disarmed(connect):
    flight = connect().hand_over().fly(1, (5, 0, 0))
    vehicle = flight.vehicle

    vehicle.mode = "other"
    flight.fly(0.2, (5, 0, 0))
    vehicle.mode, sent = "steered", len(vehicle.setpoints)  # Even back in our mode.

    assert "the mode was changed" in flight.fly(2, (5, 0, 0)).steer()
    assert len(flight.fly(2, (5, 0, 0)).vehicle.setpoints) == sent
    assert len(vehicle.commands(SET_MODE)) == 1
    vehicle.armed, vehicle.mode = False, "pilot"
    flight.fly(1)
    vehicle.armed = True
    assert flight.fly(1).control == "waiting"
    flight.hand_over()


@pytest.mark.parametrize("lost", ["policy", "position"])
def test_stale_input_commands_zero(connect, lost):
    flight = connect().hand_over().fly(3, (5, 0, 0))
    flight.vehicle.has_fix = lost != "position"

    flight.fly(0.9, None if lost == "policy" else (5, 0, 0))

    at_s, command_mps = flight.vehicle.setpoints[-1]
    assert (at_s, *command_mps) == (flight.vehicle.now_s, 0, 0, 0)


def test_hold_stops_the_vehicle_and_steer_goes_on(connect):
    flight = connect().hand_over().fly(2, (4, 0, 0))

    flight.controller.hold()
    assert flight.fly(2, (4, 0, 0)).vehicle.speed_mps == pytest.approx(0, abs=1e-6)
    assert flight.hand_over().fly(2, (4, 0, 0)).vehicle.speed_mps == pytest.approx(4)


@pytest.mark.parametrize("hangs_after_s", [6, 9, 12, 30])
def test_flat_out_at_the_fence_the_vehicle_stops_inside_even_if_the_node_hangs(connect, hangs_after_s):
    flight = connect().hand_over().fly(hangs_after_s, (1e9, 0, 1e9)).fly(8, ticking=False)

    track_m = np.array(flight.vehicle.track_m)
    assert np.diff(track_m[:, 0]).max() / SETPOINT_S == pytest.approx(10, abs=0.01)
    assert track_m[:, 0].max() < 280
    assert track_m[:, 2].max() < 80
    assert flight.vehicle.speed_mps < 1e-6


def test_on_a_low_battery_the_vehicle_comes_home_and_lands(connect):
    flight = connect().hand_over().fly(6, (10, 5, 0))
    flight.vehicle.battery_percent = 25

    flight.fly(45, (10, 5, 0))

    assert flight.vehicle.mode == "land"
    assert flight.vehicle.position_m[:2] == pytest.approx([150, 150], abs=3)


def test_the_log_keeps_the_policys_velocity_and_the_filters(connect):
    flight = connect().hand_over().fly(1, (30, 0, 0))

    *_, row = csv.DictReader(flight.controller.log.path.read_text().splitlines())

    assert (row["format"], row["control"]) == ("1", "steering")
    assert (float(row["policy_vx_mps"]), float(row["filter_vx_mps"])) == (30, 10)
    assert float(row["x_m"]) == pytest.approx(flight.vehicle.position_m[0], abs=0.2)


def test_with_a_key_both_ways_are_signed(connect, tmp_path):
    (tmp_path / "key").write_text("open sesame\n")

    flight = connect(hashlib.sha256(b"open sesame").digest(), signing_key_file="key").hand_over()

    assert all(message.get_signed() for message in flight.vehicle.heard)


@pytest.mark.parametrize("key", [None, bytes(32)])
def test_with_a_key_a_vehicle_that_lacks_it_is_not_believed(connect, tmp_path, key):
    (tmp_path / "key").write_text("ab" * 32)

    assert "not signed with our key" in connect(key, signing_key_file="key").steer()


def test_another_systems_autopilot_is_named_and_ignored(connect):
    assert "it has system 1, and the fleet file says 2" in connect(system_id=2).steer()


def test_noise_in_the_pose_does_not_stop_a_vehicle_that_presses_on_the_floor_and_the_fence(connect):
    flight, noise = connect(), np.random.default_rng(0)
    flight.vehicle.position_m[:] = 270, 30, 24
    flight.hand_over().fly(10, (3, 0, -3))
    first = len(flight.vehicle.setpoints)

    for _ in range(400):
        flight.vehicle.velocity_mps += noise.normal(0, 0.05, 3)
        flight.fly(SETPOINT_S, (3, 6, -3))

    assert min(velocity_mps[1] for _, velocity_mps in flight.vehicle.setpoints[first + 1 :]) > 5.9
