"""What a run is made of, and the input that is refused before any of it starts. These need no ROS."""

import subprocess
from pathlib import Path

import pytest

from muav_mec.cli.main import main
from muav_mec.errors import InputError
from muav_mec.ros.bringup.isolation import isolated_environment
from muav_mec.ros.bringup.options import SimOptions, TrainOptions, parse_options
from muav_mec.ros.bringup.parameters import (
    ScenarioParameters,
    ServerTuning,
    SimulatorTuning,
    TrainerTuning,
    VisualizerTuning,
    read_tunings,
)
from muav_mec.ros.bringup.simulation import describe_sim
from muav_mec.ros.bringup.training import describe_training


def sim(**words):
    return {
        program.name: program
        for program in describe_sim(parse_options(SimOptions, {"policy": "prior"} | words))
    }


@pytest.fixture
def desktop(tmp_path, monkeypatch):
    """A display, and `rviz2` and `ros2` on the PATH."""
    for name in ("rviz2", "ros2"):
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DISPLAY", ":0")


def test_each_uav_has_a_process_and_a_namespace_of_its_own():
    programs = sim(uavs=2, namespace="/field/", markers="false", rviz="false")

    assert list(programs) == ["simulator", "ground_server", "uav_0", "uav_1"]
    assert {"__ns:=/field/uav_1", "uav_id:=1", "uavs:=2"} <= set(programs["uav_1"].argv)
    assert "__ns:=/field" in programs["simulator"].argv


def test_rviz_opens_only_where_there_is_a_display_and_yields_the_cpu(desktop, monkeypatch):
    programs = sim()
    assert [name for name, program in programs.items() if "nice" in program.command] == ["rviz"]
    assert "rviz" not in sim(rviz="false")

    monkeypatch.delenv("DISPLAY")
    assert "rviz" not in sim()
    with pytest.raises(InputError, match="no display"):
        sim(rviz="true")


def test_a_recorded_run_waits_for_the_recorder_and_overwrites_nothing(desktop, tmp_path):
    programs = sim(record=tmp_path / "bag")

    assert programs["recorder"].argv == ("ros2", "bag", "record", "--all", "--output", str(tmp_path / "bag"))
    assert 'audience:="snapshot outcome"' in programs["simulator"].argv
    with pytest.raises(InputError, match="exists already"):
        sim(record=tmp_path)


def test_a_parameter_file_reaches_its_node(write_yaml):
    file = write_yaml("own.yaml", {"/**/ground_server": {"ros__parameters": {"proposal_wait": 0.25}}})

    assert "proposal_wait:=0.25" in sim(params_file=file)["ground_server"].argv


@pytest.mark.parametrize(
    ("options", "kinds"),
    [
        (
            SimOptions,
            {"simulator": SimulatorTuning, "ground_server": ServerTuning, "visualizer": VisualizerTuning},
        ),
        (TrainOptions, {"trainer": TrainerTuning}),
    ],
)
def test_the_shipped_parameter_files_show_every_default(options, kinds):
    shipped = read_tunings(Path(options().params_file), kinds)

    assert shipped == {node: kind().model_dump() for node, kind in kinds.items()}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--scenario", "absent.yaml"], "absent.yaml: no such scenario"),
        (["--scenario", "typo.yaml"], "uavs.cuont: unknown key; did you mean 'count'?"),
        (["--policy", "typo.yaml"], "typo.yaml: corrupt, or not an ONNX file"),
        (["--uavs", "101"], "uavs: should be less than or equal to 100"),
        (["--trace", "absent/trace.npz"], "the folder absent does not exist"),
        (["--params-file", "absent.yaml"], "absent.yaml: cannot be read"),
        (["--params-file", "node.yaml"], "did you mean '/**/simulator'?"),
        (["--params-file", "key.yaml"], "did you mean 'patience_s'?"),
        (["--params-file", "value.yaml"], "patience_s: should be greater than 0"),
        (["--rviz"], "rviz2 is not on the PATH"),
        (["--record", "bag"], "ros2 is not on the PATH"),
    ],
)
def test_bad_input_gets_one_line_and_starts_nothing(
    words, message, write_yaml, tmp_path, monkeypatch, capsys
):
    write_yaml("typo.yaml", {"uavs": {"cuont": 2}})
    write_yaml("node.yaml", {"simulator": {"ros__parameters": {}}})
    write_yaml("key.yaml", {"/**/simulator": {"ros__parameters": {"patience": 1}}})
    write_yaml("value.yaml", {"/**/simulator": {"ros__parameters": {"patience_s": -1}}})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(subprocess.Popen, "__init__", lambda *_, **__: pytest.fail("a process was started"))

    assert main(["sim", "--policy", "prior", *words]) == 2

    output = capsys.readouterr()
    (line,) = output.err.splitlines()
    assert message in line
    assert output.out == ""


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ({"scenario": "absent"}, "no such scenario"),
        ({"seconds": "-1"}, "seconds: should be greater"),
        ({"mode": "resume"}, "out: is missing"),
        ({"namespace": "2 fleets"}, "namespace: should be letters"),
    ],
)
def test_bad_training_arguments_are_refused(words, message):
    with pytest.raises(InputError, match=message):
        describe_training(parse_options(TrainOptions, words))


def test_a_run_stays_on_the_local_host_unless_told_otherwise(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "220")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")

    local, wide = isolated_environment(), isolated_environment("subnet")

    assert (local["ROS_AUTOMATIC_DISCOVERY_RANGE"], local["ROS_STATIC_PEERS"]) == ("LOCALHOST", "")
    assert wide["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "SUBNET"
    assert local["ROS_DOMAIN_ID"] != wide["ROS_DOMAIN_ID"]


@pytest.mark.parametrize("value", ["one", "-1", "233"])
def test_an_impossible_domain_is_refused(monkeypatch, value):
    monkeypatch.setenv("ROS_DOMAIN_ID", value)

    with pytest.raises(InputError, match="ROS_DOMAIN_ID"):
        isolated_environment()


def test_another_number_of_uavs_takes_the_start_positions_in_turn():
    starts = "uavs.count=2 uavs.start_m=[[1,2,60],[300,4,60]]"
    scenario = ScenarioParameters(set=starts, uavs=3).config().scenario

    assert scenario.uavs.start_m == ((1, 2, 60), (300, 4, 60), (1, 2, 60))
