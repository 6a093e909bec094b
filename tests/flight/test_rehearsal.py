"""A rehearsal's acts on the bench. They are judged on the vehicles' true positions."""

import numpy as np
import pytest

pytest.importorskip("pymavlink")

from muav_mec.flight.rehearsal import plays
from muav_mec.flight.rehearsal.script import perform

ZONE = [[200, 170], [260, 170], [260, 200], [200, 200]]


def test_three_take_off_fly_round_a_zone_in_a_wind_and_land_on_pads_5_m_apart(bench):
    stage = bench("px4", "ardupilot", "px4", wind_mps=8, no_fly_m=[ZONE])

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
    stage, play = bench("px4", "ardupilot"), plays.PLAYS[name]
    if play not in plays.ON_THE_GROUND:
        stage.hand_over((120, 150, 25), (150, 150, 25))

    passed, text = play(stage)

    assert passed, text
    assert stage.least.between_ours_m > 10
    assert stage.least.ours_to_fence_m > 0


def test_an_act_fails_if_the_fence_is_crossed(bench):
    stage = bench("ardupilot")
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
