"""`plot` of flight logs."""

import json

import pytest

pytest.importorskip("pymavlink")
pytest.importorskip("matplotlib")

# As release 0.2.0 wrote it.
FORMAT_1 = (
    "format,unix_s,control,phase,stale,battery_share,x_m,y_m,z_m,vx_mps,vy_mps,vz_mps,"
    "policy_vx_mps,policy_vy_mps,policy_vz_mps,filter_vx_mps,filter_vy_mps,filter_vz_mps\n"
    + "".join(
        f"1,{1700000000 + at}.000,steering,following,0,0.9,{100 + at}.5,50.0,30.0{',0.000' * 9}\n"
        for at in range(4)
    )
)


def test_the_logs_of_a_fleet_make_one_picture_with_the_least_distances(bench, cli, tmp_path):
    stage = bench("px4", "ardupilot", "px4")
    stage.wishes = {0: (0, 0, 0), 1: (0, 0, 0)}
    stage.hand_over((100, 45, 30), (130, 45, 30))

    status, out, _ = cli(
        "plot", *sorted(tmp_path.glob("*.csv")), "--fleet", tmp_path / "fleet.yaml", "--json"
    )

    figures = json.loads(out)
    assert (status, figures["logs"]) == (0, 2)
    assert (figures["least_separation_m"], figures["least_fence_distance_m"]) == pytest.approx(
        (30, 25), abs=0.1
    )
    assert next(tmp_path.glob("uav_0_*.png")).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(FORMAT_1.encode(), id="of release 0.2.0"),
        pytest.param(FORMAT_1.encode() + b"1,1700000004.000,stee\0\0\0", id="cut by a loss of power"),
        pytest.param(
            FORMAT_1.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("utf-8-sig"),
            id="saved by a spreadsheet",
        ),
    ],
)
def test_a_log_opens_whole(tmp_path, data):
    from muav_mec.flight.log import read_log

    (tmp_path / "uav_0.csv").write_bytes(data)

    assert read_log(tmp_path / "uav_0.csv")["x_m"].tolist() == [100.5, 101.5, 102.5, 103.5]


def test_an_old_log_is_drawn(cli, tmp_path):
    (tmp_path / "old.csv").write_text(FORMAT_1)

    figures = json.loads(cli("plot", tmp_path / "old.csv", "--json")[1])

    assert (figures["seconds"], figures["least_separation_m"]) == (3, None)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x_m,y_m\n1,2\n", "is no flight log"),
        (FORMAT_1.partition("\n")[0], "never armed"),
        (FORMAT_1.replace("101.5", "east"), "line 3: x_m is no number"),
        (FORMAT_1.replace("\n1,", "\n3,"), "upgrade muav_mec"),
    ],
)
def test_a_bad_log_gets_one_line(cli, tmp_path, text, words):
    (tmp_path / "log.csv").write_text(text)

    status, out, err = cli("plot", tmp_path / "log.csv")

    assert (status, out, err.count("\n")) == (2, "", 1)
    assert words in err
