"""A rehearsal's acts on the bench. They are judged on the vehicles' true positions."""

import shlex
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("pymavlink")

from muav_mec.cli import rehearse
from muav_mec.flight.inspection import Inspection
from muav_mec.flight.orders import Word
from muav_mec.flight.rehearsal import plays
from muav_mec.flight.rehearsal.script import perform

ZONE = [[200, 170], [260, 170], [260, 200], [200, 200]]
SLOW_S = 0.12  # Between setpoints, as on a busy computer. It is harder to fly, and quicker to test.


def test_three_take_off_fly_round_a_zone_in_a_wind_and_land_on_pads_5_m_apart(bench):
    stage = bench("px4", "ardupilot", "px4", wind_mps=8, tick_s=SLOW_S, no_fly_m=[ZONE])

    findings = list(perform(stage, 30, []))

    assert [(name, passed) for name, passed, _ in findings] == [
        ("takeoff", True), ("policy", True), ("landing", True)
    ], findings  # fmt: skip
    tracks_m = np.array([craft.track_m for craft in stage.crafts])
    for first, second in ((0, 1), (0, 2), (1, 2)):
        both_fly = (tracks_m[[first, second], :, 2] > 0).all(0)
        assert np.linalg.norm(tracks_m[first] - tracks_m[second], axis=1)[both_fly].min() > 10
    assert not ((tracks_m[..., :2] > ZONE[0]) & (tracks_m[..., :2] < ZONE[2])).all(-1).any()
    assert tracks_m[..., 1].max() > 210
    assert tracks_m[:, -1] == pytest.approx(tracks_m[:, 0], abs=1.5)
    assert not any(craft.armed for craft in stage.crafts)


@pytest.mark.parametrize("name", plays.PLAYS)
def test_the_fleet_survives_a_fault(bench, name):
    # The fault befalls UAV 0, which is the kind that drifts, or UAV 1.
    stage, play = bench("px4", "ardupilot", tick_s=SLOW_S), plays.PLAYS[name]
    if play not in plays.ON_THE_GROUND:
        stage.hand_over((120, 150, 25), (150, 150, 25))

    passed, text = play(stage)

    assert passed, text
    assert stage.least.between_ours_m > 10
    assert stage.least.ours_to_fence_m > 0


@pytest.mark.parametrize(("interval_s", "are_apart"), [(0, False), (30, True)])
def test_failsafes_land_on_close_pads_in_turn_if_the_fleet_file_says_so(bench, interval_s, are_apart):
    """The higher of two PX4s came home downwind, and sank past the other as that arrived."""
    stage = bench(
        "px4", "px4", tick_s=SLOW_S, limits={"altitude_m": [20, 80], "landing_interval_s": interval_s}
    )
    for uav, (craft, east_m) in enumerate(zip(stage.crafts, (190, 105), strict=True)):
        inspection = Inspection(stage.fleet, uav, stage.controller(uav).autopilot)
        stage.wait_for("the answers", lambda inspection=inspection: inspection.poll(stage.now_s))
        craft.parameters |= inspection.wanted()
        craft.lift(east_m, 150, 25)
        craft.blow(8)
    stage.hung = {0, 1}

    for uav in stage.uavs:
        stage.fail_battery(uav)
    stage.wait_for("the landings", lambda: not any(craft.armed for craft in stage.crafts), 200)

    assert (stage.least.between_any_m > 10) == are_apart


def test_a_vehicle_that_is_handed_back_is_seen_so_by_its_pilot_before_the_play_goes_on(bench):
    """PX4 tells its pilot the mode once a second. One who still saw the old one never asked for it again."""
    stage = bench("px4", tick_s=SLOW_S)
    vehicle = stage.crafts[0]
    vehicle.lift(150, 150, 25)
    seen = SimpleNamespace(mode="pilot", on_ground=False, position_m=vehicle.position_m, close=vehicle.close)

    def step(step_s):
        vehicle.step(step_s)
        seen.mode = vehicle.mode if stage.now_s > 9 else seen.mode

    seen.step, stage.crafts = step, [seen]
    stage.wait(0.5)

    stage.demand(Word.RESUME, [0])

    assert seen.mode == "steered"


def test_an_act_fails_if_the_fence_is_crossed(bench):
    stage = bench("ardupilot", tick_s=SLOW_S)
    acts = perform(stage, 2, [])
    assert next(acts).passed

    stage.crafts[0].position_m = np.array([285.0, 150, 25])

    _, passed, text = next(acts)
    assert not passed
    assert "to the fence -5.0 m" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--fault", "meteor"], "give all, or any of"),
        (["--px4", "absent"], "is no program"),
        (["--fleet", "absent.yaml"], "cannot be read"),
    ],
)
def test_bad_input_starts_nothing(cli, tmp_path, words, message):
    status, out, err = cli("rehearse", "--out", tmp_path / "out", *words)

    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not (tmp_path / "out").exists()


def test_the_command_to_watch_a_rehearsal_can_be_pasted_into_a_shell(monkeypatch, tmp_path):
    monkeypatch.setenv("MUAV_MEC_COMMAND", "./run")

    words = shlex.split(rehearse._watch_command(tmp_path / "first flight"))

    assert words[:6] == [
        "./run",
        "operate",
        "status",
        "--watch",
        "--fleet",
        f"{tmp_path}/first flight/fleet.yaml",
    ]
