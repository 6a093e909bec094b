"""The fleet file, and `muav-mec check`."""

import pytest

pytest.importorskip("pymavlink")

from vehicle import EAST_M, NORTH_M, Vehicle, fleet_of

from muav_mec.config.fleet_file import load_fleet
from muav_mec.flight import preflight
from muav_mec.resources import CONFIG_DIR

LINK = {"kind": "px4", "link": "udpin:127.0.0.1:14540", "system_id": 1}


@pytest.fixture
def failures(cli, write_yaml):
    """The lines of a check that fail. Timing is left out, as it depends on the machine's load."""

    def check(vehicle, **entry):
        with vehicle.in_real_time():
            status, out, _ = cli(
                "check", "--fleet", write_yaml("fleet.yaml", fleet_of(vehicle.entry | entry))
            )
        vehicle.close()
        assert status == ("FAIL" in out)
        assert out.count("  timing  ") == 2
        return [line for line in out.splitlines() if line.startswith("FAIL") and "timing" not in line]

    return check


@pytest.mark.parametrize("kind", ["ardupilot", "px4"])
def test_a_protected_vehicle_passes_and_is_told_nothing(failures, kind):
    vehicle = Vehicle(kind)

    assert failures(vehicle) == []
    assert {m.command for m in vehicle.heard if m.get_type() == "COMMAND_LONG"} == {511}
    assert vehicle.setpoints == []


@pytest.mark.parametrize(
    ("kind", "unsafe"),
    [
        ("ardupilot", {"FENCE_ENABLE": 0, "FENCE_TYPE": 5, "FENCE_ACTION": 0, "GUID_TIMEOUT": 3.0,
                       "BATT_FS_LOW_ACT": 0, "BATT_LOW_VOLT": 0.0, "FS_THR_ENABLE": 0, "FS_EKF_ACTION": 0,
                       "WPNAV_ACCEL": 100.0}),
        ("px4", {"GF_ACTION": 1, "GF_MAX_HOR_DIST": 0.0, "COM_OF_LOSS_T": 5.0, "COM_OBL_RC_ACT": 0,
                 "COM_LOW_BAT_ACT": 0, "NAV_RCL_ACT": 6, "MPC_ACC_HOR_MAX": 1.0}),
    ],
)  # fmt: skip
def test_each_missing_protection_fails_by_name(failures, kind, unsafe):
    vehicle = Vehicle(kind)
    vehicle.parameters |= unsafe

    assert [line.split()[2] for line in failures(vehicle)] == list(unsafe)


def test_an_old_answer_that_was_still_queued_is_not_believed(failures):
    vehicle = Vehicle("ardupilot")
    vehicle.queued_answers, vehicle.parameters["GUID_TIMEOUT"] = dict(vehicle.parameters), 3.0

    (failure,) = failures(vehicle)

    assert "GUID_TIMEOUT is 3" in failure


def test_a_flat_battery_and_a_wrong_origin_fail(failures):
    vehicle = Vehicle("px4", east_north_up_m=(0, 150, 40))
    vehicle.armed, vehicle.battery_percent = False, 20

    battery, fence, ground = failures(vehicle)

    assert "at 20%" in battery
    assert "outside the fence" in fence
    assert "set origin.altitude_m" in ground


def test_the_wrong_kind_of_autopilot_fails(failures, monkeypatch):
    monkeypatch.setattr(preflight, "_LISTEN_S", 2.0)

    assert "it is no ardupilot" in failures(Vehicle("px4"), kind="ardupilot")[0]


def test_the_fleet_file_sets_the_scenarios_fleet_and_fence(write_yaml):
    corners = [[47 + north / NORTH_M, 8 + east / EAST_M] for east, north in [(10, 20), (200, 20), (10, 250)]]

    fleet = load_fleet(write_yaml("fleet.yaml", fleet_of(LINK, None, fence_m=None, fence_deg=corners)))

    assert sum(fleet.scenario.fence_m, ()) == pytest.approx((10, 20, 200, 20, 10, 250), abs=0.05)
    assert (fleet.scenario.uavs.count, fleet.scenario.uavs.speed_mps, list(fleet.autopilots)) == (2, 10, [0])


def test_the_example_loads():
    assert load_fleet(CONFIG_DIR / "fleets" / "example.yaml").scenario.uavs.count == 3


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (fleet_of(LINK, LINK), "two autopilots have system_id 1"),
        (fleet_of(uavs=[{"id": 0}, {"id": 2}]), "the ids must be 0 to 1"),
        (fleet_of(LINK | {"link": "flight.tlog"}), "link: write /dev/NAME,BAUD"),
        (fleet_of(LINK, format=2), "format"),
        (fleet_of(LINK, fence_m=None), "either fence_m or fence_deg"),
        (fleet_of(LINK, fence_m=[[0, 0], [99, 99], [99, 0], [0, 99]]), "convex"),
        (fleet_of(LINK, fence_m=None, fence_deg=[[8, 47], [8.001, 47], [8, 47.001]]), "fence_deg"),
        (fleet_of(LINK, fence_m=None, fence_deg=[[147, 8], [47.001, 8], [47, 8.001]]), "fence_deg"),
        (fleet_of(LINK, limits={"sped_mps": 5}), "did you mean 'speed_mps'"),
        (fleet_of(LINK, policy="planner"), "no message may steer a real vehicle"),
        (fleet_of(LINK, policy="absent.onnx"), "no such policy"),
    ],
)
def test_a_bad_fleet_file_gets_one_line(cli, write_yaml, content, words):
    status, out, err = cli("check", "--fleet", write_yaml("fleet.yaml", content))

    assert (status, out, err.count("\n")) == (2, "", 1)
    assert words in err
