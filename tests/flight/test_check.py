"""The fleet file, and `muav-mec check`."""

import json

import pytest

pytest.importorskip("pymavlink")

from pymavlink.mavparm import MAVParmDict
from vehicle import EAST_M, NORTH_M, Vehicle, fleet_of

from muav_mec.config.fleet_file import load_fleet
from muav_mec.flight import preflight
from muav_mec.flight.inspection import Inspection
from muav_mec.flight.orders import Word
from muav_mec.flight.rehearsal.stage import in_real_time
from muav_mec.flight.rehearsal.vehicle import DEFAULTS
from muav_mec.resources import CONFIG_DIR

LINK = {"kind": "px4", "link": "udpin:127.0.0.1:14540", "system_id": 1}


@pytest.fixture
def failures(bench):
    """What fails for a vehicle, in simulated time."""

    def failures(vehicle, member=(), **keys):
        stage = bench(vehicle, uavs=[{"id": 0, "autopilot": vehicle.entry, **dict(member)}], **keys)
        inspection = Inspection(stage.fleet, 0, stage.controller().autopilot)
        stage.wait_for("the answers", lambda: inspection.poll(stage.now_s))
        return [text for passed, text in inspection.verdicts(stage.now_s) if not passed]

    return failures


@pytest.fixture
def check(cli, write_yaml):
    """The lines of a check that fail. Timing is left out, as it depends on the machine's load."""

    def check(vehicle, *words, **entry):
        with in_real_time(vehicle.step):
            status, out, _ = cli(
                "check", "--fleet", write_yaml("fleet.yaml", fleet_of(vehicle.entry | entry)), *words
            )
        assert status == ("FAIL" in out)
        assert out.count("  timing  ") == 2
        return [line for line in out.splitlines() if line.startswith("FAIL") and "timing" not in line]

    return check


@pytest.mark.parametrize(("kind", "name"), [("ardupilot", "uav.param"), ("px4", "uav.params")])
def test_a_new_vehicle_is_told_nothing_and_passes_once_it_has_loaded_the_parameter_file(
    check, failures, tmp_path, kind, name
):
    vehicle = Vehicle(kind)
    vehicle.parameters = dict(DEFAULTS[kind])

    assert len(check(vehicle, "--id", 0, "--parameters", tmp_path / name)) >= 6

    assert {m.command for m in vehicle.heard if m.get_type() == "COMMAND_LONG"} <= {511, 512}
    assert (vehicle.setpoints, vehicle.parameters) == ([], DEFAULTS[kind])
    if kind == "ardupilot":
        (loaded := MAVParmDict()).load(str(tmp_path / name), use_excludes=False)
    else:
        rows = [line.split("\t") for line in (tmp_path / name).read_text().splitlines()[1:]]
        assert ["1", "1", "COM_OBL_RC_ACT", "5", "6"] in rows
        loaded = {key: float(value) for _, _, key, value, _ in rows}
    for key, value in loaded.items():
        vehicle.set_parameter(key, value)
    assert failures(vehicle) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--parameters", "a.params"], "name a UAV with an autopilot in --id"),
        (["--id", 0, "--parameters", "a.txt"], "must end in .params for QGroundControl"),
        (["--id", 0, "--parameters", "tuning.param"], "is not from an earlier check"),
    ],
)
def test_a_parameter_file_replaces_nothing_of_the_users(
    cli, write_yaml, tmp_path, monkeypatch, words, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tuning.param").write_text("ATC_RAT_YAW_P,0.3\n")

    status, _, err = cli("check", "--fleet", write_yaml("fleet.yaml", fleet_of(LINK)), *words)

    assert status == 2
    assert message in err


@pytest.mark.parametrize(
    ("kind", "unsafe"),
    [
        ("ardupilot", {"FENCE_ENABLE": 0, "FENCE_TYPE": 5, "FENCE_ACTION": 0, "FENCE_RADIUS": 150.0,
                       "FENCE_ALT_MAX": 70.0, "GUID_TIMEOUT": 3.0, "BATT_FS_LOW_ACT": 5, "BATT_LOW_VOLT": 0.0,
                       "FS_THR_ENABLE": 0, "FS_OPTIONS": 20, "FS_EKF_ACTION": 0, "FS_EKF_THRESH": 0.0,
                       "WPNAV_ACCEL": 100.0, "WPNAV_ACCEL_Z": 100.0, "RTL_ALT": 1500, "RTL_CONE_SLOPE": 3.0}),
        ("px4", {"GF_ACTION": 1, "GF_MAX_HOR_DIST": 150.0, "GF_MAX_VER_DIST": 0.0, "COM_OF_LOSS_T": 5.0,
                 "COM_OBL_RC_ACT": 3, "COM_LOW_BAT_ACT": 0, "NAV_RCL_ACT": 6, "COM_RCL_EXCEPT": 4,
                 "COM_RC_IN_MODE": 4, "MPC_ACC_HOR": 1.0, "MPC_ACC_HOR_MAX": 1.0, "MPC_ACC_UP_MAX": 1.0,
                 "RTL_RETURN_ALT": 60.0, "RTL_CONE_ANG": 45}),
        ("px4", {"COM_OBL_RC_ACT": 4, "COM_LOW_BAT_ACT": 6}),
    ],
)  # fmt: skip
def test_each_missing_protection_fails_by_name(failures, kind, unsafe):
    vehicle = Vehicle(kind)
    vehicle.parameters |= unsafe

    assert [text.split()[0] for text in failures(vehicle)] == list(unsafe)


@pytest.mark.parametrize(
    ("kind", "wanted"),
    [("ardupilot", {"RTL_LOIT_TIME": 30_000}), ("px4", {"RTL_LAND_DELAY": 30, "RTL_DESCEND_ALT": 56})],
)
def test_the_vehicle_that_returns_higher_must_wait_over_its_pad_for_the_landing_interval(bench, kind, wanted):
    stage = bench(kind, kind, limits={"altitude_m": [20, 80], "landing_interval_s": 30})
    inspections = [Inspection(stage.fleet, uav, stage.controller(uav).autopilot) for uav in stage.uavs]

    stage.wait_for("the answers", lambda: min(each.poll(stage.now_s) for each in inspections))

    assert [each.wanted() for each in inspections] == [{}, wanted]


def test_px4_may_return_on_a_critical_battery_without_regard_to_its_distance(failures):
    vehicle = Vehicle("px4")
    vehicle.parameters["COM_LOW_BAT_ACT"] = 5

    assert failures(vehicle) == []


def test_arducopter_4_7_with_its_new_names_and_a_braking_failsafe_passes(failures):
    vehicle = Vehicle("ardupilot")
    for name in ("WPNAV_ACCEL", "WPNAV_ACCEL_Z", "RTL_ALT"):
        del vehicle.parameters[name]
    vehicle.parameters |= {"WP_ACC": 2.5, "WP_ACC_Z": 2.0, "RTL_ALT_M": 39.0, "BATT_FS_LOW_ACT": 7}

    assert failures(vehicle) == []


@pytest.mark.parametrize(
    ("cells", "charge", "member", "words"),
    [
        (6, 1.0, {}, "BATT_LOW_VOLT is 10.5; set it to about 21 for 6 cells"),
        (3, 0.15, {}, "by its 11.1 V; the reserve is 25%"),
        (12, 0.5, {}, "give this UAV's battery_cells"),
        (12, 1.0, {"battery_cells": 12}, "about 42 for 12 cells"),
    ],
)
def test_ardupilots_battery_is_judged_by_its_voltage(failures, cells, charge, member, words):
    vehicle = Vehicle("ardupilot")
    vehicle.cells, vehicle.charge_share, vehicle.charge_at_boot = cells, charge, charge
    vehicle.parameters["BATT_LOW_MAH"] = 1000.0

    (failure,) = failures(vehicle, member)

    assert words in failure


@pytest.mark.parametrize(
    ("pad_m", "datum_m", "stated_m", "floor_m", "words"),
    [
        (14, 0, None, 10, "pad measures +14.0 m"),
        (0, 3, None, 20, "pad measures +3.0 m"),
        (25, 0, 0, 20, "pad measures +25.0 m"),
        (14, 0, 14, 10, "let limits.altitude_m start at 19"),
    ],
)
def test_a_pad_that_is_not_where_the_file_says_or_is_too_near_the_band_fails(
    failures, pad_m, datum_m, stated_m, floor_m, words
):
    vehicle = Vehicle("px4", pad_m=(150, 150, pad_m))
    vehicle.datum_error_m = datum_m

    assert words in failures(vehicle, {"pad_altitude_m": stated_m}, limits={"altitude_m": [floor_m, 80]})[0]


def square(command, low_m, high_m):
    return [
        (command, 4, *corner)
        for corner in ((low_m, low_m), (high_m, low_m), (high_m, high_m), (low_m, high_m))
    ]


@pytest.mark.parametrize(
    ("fence", "cuts"),
    [
        pytest.param(square(5001, 20, 280) + square(5002, 60, 90), 0, id="our own fence and zone"),
        pytest.param(square(5001, 20, 250), 1, id="a smaller polygon"),
        pytest.param(square(5001, 0, 300) + square(5002, 200, 220), 1, id="a zone that we lack"),
        pytest.param([(5003, 150, 150, 150), (5004, 10, 75, 75)], 1, id="a circle inside our corners"),
    ],
)
def test_the_autopilots_polygons_must_leave_our_airspace_free(failures, kind, fence, cuts):
    vehicle = Vehicle(kind)
    vehicle.fence = fence

    found = failures(vehicle, no_fly_m=[[corner[2:] for corner in square(0, 60, 90)]])

    assert ["cuts into ours" in text for text in found] == [True] * cuts


def test_an_old_answer_that_was_still_queued_is_not_believed(bench):
    stage = bench("ardupilot")
    stage.crafts[0].parameters["GUID_TIMEOUT"] = 3.0
    stage.crafts[0].mav.param_value_send(b"GUID_TIMEOUT", 1.0, 9, 1, 0)

    assert "GUID_TIMEOUT is 3" in stage.order(Word.TAKEOFF, [0])[0].text


def test_the_wrong_kind_of_autopilot_fails(check, monkeypatch):
    monkeypatch.setattr(preflight, "_LISTEN_S", 1.5)

    assert "says ardupilot, but it is another kind" in check(Vehicle("px4"), kind="ardupilot")[0]


def test_the_fleet_file_takes_its_airspace_from_a_plan_and_keeps_every_zone(write_yaml, tmp_path):
    def degrees(low_m, high_m):
        return [[47 + north / NORTH_M, 8 + east / EAST_M] for *_, east, north in square(0, low_m, high_m)]

    polygons = [
        {"inclusion": True, "polygon": degrees(10, 290)},
        {"inclusion": False, "polygon": degrees(30, 40)},
    ]
    plan = {"fileType": "Plan", "version": 1, "geoFence": {"version": 2, "polygons": polygons, "circles": []}}
    (tmp_path / "site.plan").write_text(json.dumps(plan))
    zones = {"no_fly_m": [[[70, 70], [80, 70], [70, 80]]], "no_fly_deg": [degrees(50, 60)]}

    scenario = load_fleet(
        write_yaml("fleet.yaml", fleet_of(LINK, fence_m=None, plan="site.plan", **zones))
    ).scenario

    assert max(map(max, scenario.fence_m)) == pytest.approx(290, abs=0.05)
    assert [min(map(min, zone)) for zone in scenario.safety.no_fly_m] == pytest.approx([70, 50, 30], abs=0.05)


def test_the_fleet_file_sets_the_scenarios_fleet_and_fence(write_yaml):
    corners = [[47 + north / NORTH_M, 8 + east / EAST_M] for east, north in [(10, 20), (200, 20), (10, 250)]]

    fleet = load_fleet(write_yaml("fleet.yaml", fleet_of(LINK, None, fence_m=None, fence_deg=corners)))

    assert sum(fleet.scenario.fence_m, ()) == pytest.approx((10, 20, 200, 20, 10, 250), abs=0.05)
    assert (fleet.scenario.uavs.count, fleet.scenario.uavs.speed_mps, list(fleet.autopilots)) == (2, 10, [0])


@pytest.mark.parametrize("name", ["example.yaml", "rehearsal.yaml"])
def test_the_shipped_fleets_load(name):
    assert load_fleet(CONFIG_DIR / "fleets" / name).scenario.uavs.count == 3


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (fleet_of(LINK, LINK), "two autopilots have system_id 1"),
        (fleet_of(uavs=[{"id": 0}, {"id": 2}]), "the ids must be 0 to 1"),
        (fleet_of(LINK | {"link": "flight.tlog"}), "link: write /dev/NAME,BAUD"),
        (fleet_of(LINK, format=2), "format"),
        (fleet_of(LINK, fence_m=None), "either fence_m or fence_deg"),
        (fleet_of(LINK, fence_m=[[0, 0], [99, 99], [99, 0], [0, 99]]), "sides cross"),
        (
            fleet_of(
                uavs=[
                    {"id": 0, "autopilot": LINK, "return_altitude_m": 50},
                    {"id": 1, "autopilot": LINK | {"system_id": 2}},
                ]
            ),
            "would return at 50 and 55.6 m",
        ),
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
