"""What a run is made of, and the input that is refused before any of it starts. These need no ROS."""

import importlib.util
import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from muav_mec.cli.main import main
from muav_mec.config.fleet_file import load_fleet
from muav_mec.errors import InputError
from muav_mec.resources import CONFIG_DIR
from muav_mec.ros.bringup.isolation import isolated_environment
from muav_mec.ros.bringup.options import (
    SimOptions,
    TrainOptions,
    as_launch_arguments,
    parse_options,
    under_parent,
)
from muav_mec.ros.bringup.parameter_file import read_tunings
from muav_mec.ros.bringup.parameters import (
    ScenarioParameters,
    ServerTuning,
    SimulatorTuning,
    TrainerTuning,
    VisualizerTuning,
)
from muav_mec.ros.bringup.permissions import policy_xml
from muav_mec.ros.bringup.program import Sequel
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
    programs = sim(uavs=2, uav_processes=2, namespace="/field/", markers="false", rviz="false")

    assert list(programs) == ["simulator", "ground_server", "uav_0", "uav_1"]
    assert {"__ns:=/field/uav_1", "uav_id:=1", "uavs:=2"} <= set(programs["uav_1"].command)
    assert "__ns:=/field" in programs["simulator"].command


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ({"uavs": 4}, ["uav_0", "uav_1", "uav_2", "uav_3"]),
        ({"uavs": 5}, ["uav_0_to_uav_1", "uav_2_to_uav_4"]),
        ({"uavs": 3, "uav_processes": 2}, ["uav_0", "uav_1_to_uav_2"]),
    ],
)
def test_a_fleet_that_crowds_the_cores_shares_a_process_on_each(monkeypatch, words, names):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})

    assert [name for name in sim(**words) if name.startswith("uav")] == names


@pytest.mark.parametrize("status", [0, 1, -signal.SIGSEGV])
def test_however_a_viewer_ends_the_run_goes_on(desktop, status):
    programs = sim(lockstep="true")

    assert programs["rviz"].after(status)[0] is Sequel.CARRY_ON
    assert programs["visualizer"].after(status)[0] in (Sequel.CARRY_ON, Sequel.RESTART)


def test_with_keys_rviz_may_hear_its_topics_and_its_displays_default_and_say_nothing_to_the_fleet():
    policy = policy_xml(load_fleet(CONFIG_DIR / "fleets" / "example.yaml"), "a")
    rviz = ElementTree.fromstring(policy).find(".//enclave[@path='/rviz']//profile")

    def allowed(verb):
        return {name.text for name in rviz.iterfind(f"*[@{verb}]/*")}

    assert {"/a/markers", "/a/visualization_marker_array", "/a/clock", "/tf"} <= allowed("subscribe")
    assert allowed("publish") | allowed("request") == {"/rosout", "/parameter_events"}


def test_colcon_on_humble_points_to_the_docker_image(monkeypatch):
    pytest.importorskip("setuptools")
    monkeypatch.setattr(sys, "version_info", (3, 10, 12))

    with pytest.raises(SystemExit, match="Humble or JetPack 6, use the Docker image"):
        runpy.run_path(str(Path(__file__).parents[2] / "src" / "muav_mec" / "setup.py"))


def test_rviz_takes_the_users_own_configuration(desktop, tmp_path):
    (own := tmp_path / "own.rviz").touch()

    assert sim(rviz_config=own)["rviz"].argv[:3] == ("rviz2", "-d", str(own))


@pytest.mark.parametrize(
    ("pushed", "given", "whole"),
    [("", "", ""), ("/a", "", "a"), ("/a", "b", "a/b"), ("/site/a", "a", "site/a"), ("/ba", "a", "ba/a")],
)
def test_a_namespace_goes_inside_the_parents_unless_it_is_the_parents(pushed, given, whole):
    assert under_parent(pushed, given) == whole


def test_advice_under_a_launch_names_launch_arguments():
    advice = "with --set: try --policy heuristic, --params-file a--set.yaml or --lockstep; not --unknown 1"

    assert as_launch_arguments(advice, SimOptions) == (
        "with set: try policy:=heuristic, params_file:=a--set.yaml or lockstep:=true; not --unknown 1"
    )


def test_arguments_are_taken_as_ros_users_write_them():
    assert "warn" in sim(scenario="valley", log_level="WARNING", markers="False")["simulator"].argv
    assert "debug" in sim(log_level="DEBUG")["simulator"].argv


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


WAIT = {"ros__parameters": {"proposal_wait": 0.25, "use_sim_time": True}}


@pytest.mark.parametrize(
    ("sections", "applies"),
    [
        ({"/**/ground_server": WAIT}, True),
        ({"ground_server": WAIT}, True),
        ({"/a/ground_server": WAIT}, True),
        ({"a": {"ground_server": WAIT}}, True),
        ({"/**": WAIT}, True),
        ({"/b/ground_server": WAIT}, False),
        ({"/ground_server": WAIT}, False),
    ],
)
def test_a_shared_parameter_file_gives_a_node_the_sections_that_name_it(write_yaml, sections, applies):
    file = write_yaml("own.yaml", {"amcl": {"ros__parameters": {"alpha1": 0.2}}} | sections)

    assert ("proposal_wait:=0.25" in sim(params_file=file, namespace="a")["ground_server"].argv) == applies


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
    shipped = read_tunings(options().params_file, kinds)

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
        (["--params-file", "node.yaml"], "did you mean 'simulator'?"),
        (["--params-file", "flat.yaml"], "under a node's name and then 'ros__parameters:'"),
        (["--params-file", "uav.yaml"], "the arguments set a UAV's parameters"),
        (["--rviz-config", "absent.rviz"], "absent.rviz is no file"),
        (["--wait-for", "no topic!"], "wait_for: should be letters"),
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
    write_yaml("node.yaml", {"simulater": {"ros__parameters": {"patience_s": 1}}})
    write_yaml("flat.yaml", {"simulator": {"patience_s": 1}})
    write_yaml("uav.yaml", {"/**/uav": {"ros__parameters": {"policy": "prior"}}})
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


def test_training_without_torch_says_what_to_install(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "torch" else find(name))

    with pytest.raises(InputError, match="pip install torch"):
        describe_training(parse_options(TrainOptions, {}))


def test_only_a_run_of_the_same_namespace_makes_another_take_the_next_domain(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "220")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    script = (
        "from muav_mec.ros.bringup.isolation import isolated_environment as claim\n"
        "print(*(claim(namespace=name)['ROS_DOMAIN_ID'] for name in 'ab'))"
    )

    assert isolated_environment(namespace="a")["ROS_DOMAIN_ID"] == "220"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "221 220\n"


@pytest.mark.parametrize("value", ["one", "-1", "233"])
def test_an_impossible_domain_is_refused(monkeypatch, value):
    monkeypatch.setenv("ROS_DOMAIN_ID", value)

    with pytest.raises(InputError, match="ROS_DOMAIN_ID"):
        isolated_environment()


def test_another_number_of_uavs_takes_the_start_positions_in_turn():
    starts = "uavs.count=2 uavs.start_m=[[1,2,60],[300,4,60]]"
    scenario = ScenarioParameters(set=starts, uavs=3).config().scenario

    assert scenario.uavs.start_m == ((1, 2, 60), (300, 4, 60), (1, 2, 60))
