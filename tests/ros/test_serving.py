"""The testbed as real processes, and what `uav` and `ground` start for a fleet that serves."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

msg = pytest.importorskip("muav_mec_msgs.msg", reason="needs ROS 2 and our messages; use ./run test")
pytest.importorskip("aiohttp", reason="needs the libraries that serve real tasks; see docs/install.md")

import psutil  # noqa: E402

from muav_mec.config.fleet_file import load_serving, portable  # noqa: E402
from muav_mec.resources import CONFIG_DIR  # noqa: E402
from muav_mec.ros.bringup.field import describe_uav  # noqa: E402
from muav_mec.ros.bringup.options import UavOptions  # noqa: E402
from muav_mec.ros.bringup.program import Sequel  # noqa: E402
from muav_mec.serving.keys import read_tokens  # noqa: E402

FLEET = CONFIG_DIR / "fleets" / "testbed.yaml"
EXAMPLE = Path(__file__).parents[2] / "examples" / "offload.py"


@pytest.fixture
def fleet(write_yaml):
    serving = load_serving(FLEET)[1].model_dump(mode="json", exclude_none=True, exclude={"keys"})
    return write_yaml("fleet.yaml", json.loads(json.dumps(portable(FLEET))) | {"serving": serving})


def test_the_testbed_serves_on_loopback_with_no_simulator_and_goes_on_without_a_uav_and_the_server(
    muav_mec, onlooker
):
    outcomes = onlooker.listen(msg.Outcome, "/outcome")
    testbed = muav_mec("testbed", "--load", 0.3, "--seconds", 600, "--json")

    def served_by(since):
        return [
            uav
            for each in outcomes[since:]
            for uav, ok in zip(each.association, each.success, strict=True)
            if ok
        ]

    onlooker.until(lambda: set(served_by(0)) == {0, 1, 2})
    processes = testbed.processes()
    sockets = [each for pid in processes for each in psutil.Process(pid).net_connections("tcp")]
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"] * 5
    assert {"broker", "simulator"} & set(onlooker.node.get_node_names()) == {"broker"}

    # Ended and not killed, so that neither starts again.
    gateways = {line.split("\0")[-2]: pid for pid, line in processes.items() if "serving.main" in line}
    lost = {device for each in outcomes for device, uav in enumerate(each.association) if uav == 1}
    for name in ("uav_1", "server"):
        os.kill(gateways[name], signal.SIGTERM)
    onlooker.until(lambda: testbed.stderr.count("goes on without it") == 2)
    since = len(outcomes) + 25
    onlooker.until(lambda: any(each.success[device] for each in outcomes[since:] for device in lost))
    assert 1 not in served_by(since)

    serving = load_serving(Path(processes[gateways["server"]].split("\0")[-3]))[1]
    device = {"UAV": serving.gateways[0], "TOKEN": read_tokens(serving)[0], "CA": f"{serving.keys}/ca.pem"}
    printed = subprocess.check_output([sys.executable, EXAMPLE], env=os.environ | device, text=True)
    assert re.match(r"(from the fleet|computed here, as .*): \[\[\[0.05, (2999|3000)\.", printed)

    testbed.process.send_signal(signal.SIGINT)
    metrics = testbed.finish(130).metrics()
    assert (metrics["wrong_results"], metrics["service_errors"], metrics["oversubscribed_slots"]) == (0, 0, 0)
    assert metrics["success_rate"] * metrics["tasks"] > len(served_by(0)) / 2
    assert metrics["predicted_success_rate"] > 0.9  # At 0.3 of the capacity, and it knows of no fault.


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("uav", "--id", 0), "make the keys"),
        (("ground",), "make the keys"),
        (("ground", "--source", "radio"), "source: "),
        (("ground", "--slots", 5, "--trace", "a.npz"), "a trace is of simulated tasks"),
    ],
)
def test_a_fleet_that_cannot_serve_gets_one_line_and_starts_nothing(cli, fleet, words, message):
    status, out, error = cli(*words, "--fleet", fleet, "--open", "--discovery", "localhost")
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert message in error


def test_a_uav_flies_on_when_its_gateway_fails_and_restarts_one_that_is_killed(cli, fleet):
    cli("keys", "--fleet", fleet)
    _, gateway = describe_uav(UavOptions(fleet=str(fleet), id=0, open=True, discovery="localhost"))
    assert [gateway.after(status)[0] for status in (1, -9)] == [Sequel.CARRY_ON, Sequel.RESTART]


def test_the_broker_has_the_simulator_s_place_in_the_permissions(cli, fleet):
    policy = ElementTree.fromstring(cli("permissions", "--fleet", fleet)[1])
    assert {"/broker", "/simulator"} & {each.get("path") for each in policy.iter("enclave")} == {"/broker"}
