"""Single nodes as real processes, with the test on the other end of their topics."""

import signal

import numpy as np
import pytest

from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator
from muav_mec.policy.catalog import load_policy
from muav_mec.policy.observation import observe
from muav_mec.resources import CONFIG_DIR

msg = pytest.importorskip("muav_mec_msgs.msg", reason="needs ROS 2 and our messages; use ./run test")

from muav_mec.ros.nodes.base import KEPT  # noqa: E402
from muav_mec.ros.protocol import convert  # noqa: E402

SLOW_POLICY = """
import time
from muav_mec.policy.proposal import Proposal

def policy(observation):
    time.sleep(0.06)
    return Proposal(1, 0, 0, 0, 0.1, 0, 1, 0)
"""


def test_a_uav_proposes_the_same_whatever_only_its_peers_know(start_node, onlooker):
    scenario, seeds = load_scenario("congested"), episode_seeds(0, 1)
    state = Simulator(scenario, seeds).state
    proposals, publishers = onlooker.listen(msg.Proposal, "/fleet/uav_1/proposal"), {}

    def propose(slot, state):
        inputs = convert.SlotInputs(5, scenario.uavs.count)
        inputs.describe(state._replace(slot=slot))
        messages = {"tasks": inputs.table, "beacons": inputs.beacons}
        for uav in range(scenario.uavs.count):
            messages[f"uav_{uav}/channel"] = inputs.channels[uav]
            messages[f"uav_{uav}/energy"] = inputs.energies[uav]
        for topic, message in messages.items():
            if topic not in publishers:
                publishers[topic] = onlooker.node.create_publisher(type(message), f"/fleet/{topic}", KEPT)
            publishers[topic].publish(message)
        onlooker.until(lambda: proposals and proposals[-1].stamp.slot == slot)
        return np.array([proposals[-1].bid, proposals[-1].priority])

    def offline(slot, state):
        policy = load_policy("congested", scenario, seeds)
        proposal = policy.propose(observe(scenario, state._replace(slot=slot), uav=1))
        return np.concatenate([proposal.bid, proposal.priority])

    def faded(uavs):
        factor = np.where(np.isin(np.arange(scenario.uavs.count), uavs), 0.01, 1).astype(np.float32)
        return state._replace(
            gain=state.gain * factor[:, None],
            backhaul_gain=state.backhaul_gain * factor,
            uav_battery_j=state.uav_battery_j * factor,
        )

    node = start_node("uav", "-r", "__ns:=/fleet/uav_1", scenario="congested", uav_id=1, run=5)

    np.testing.assert_array_equal(propose(0, faded([0, 2])), offline(0, state))
    assert not np.allclose(propose(1, faded([1])), offline(1, state))
    node.process.send_signal(signal.SIGINT)
    node.finish()


def test_under_leases_a_uav_reports_the_time_that_it_took_and_is_charged_for_it(muav_mec, onlooker, tmp_path):
    (tmp_path / "slow.py").write_text(SLOW_POLICY)
    commits, file = onlooker.listen(msg.Offer, "/uav_0/commit"), tmp_path / "trace.npz"
    scenario = (
        "--scenario",
        "congested_field",
        "--uavs",
        1,
        "--set",
        "slot_s=0.2",
        "--set",
        "tasks.deadline_s=[0.15, 0.2]",
    )

    run = muav_mec(
        "sim", *scenario, "--slots", 15, "--policy", f"{tmp_path / 'slow.py'}:policy", "--trace", file
    )
    onlooker.until(lambda: run.process.poll() is not None)

    run.finish()
    trace, paced = np.load(file), [commit for commit in commits if commit.stamp.slot]
    assert min(commit.delay_s for commit in paced) > 0.06
    assert all(trace["latency_s"][0, commit.stamp.slot].min() > commit.delay_s for commit in paced)
    # Tasks are aimed at their deadlines, so they would all be late had it not planned with that time.
    assert trace["success"][0, 1:].sum() > 0.7 * (trace["association"][0, 1:] >= 0).sum() > 0


def test_a_node_warns_of_a_publisher_that_it_cannot_hear(start_node, onlooker):
    onlooker.node.create_publisher(msg.DeviceTable, "/tasks", 1)  # Not kept for late joiners.
    node = start_node("ground_server", policy="prior")

    node.wait_for_output("incompatible QoS")

    node.process.terminate()
    assert "DURABILITY" in node.finish().stderr


def test_a_node_reads_its_parameter_file_in_a_namespace_and_says_who_never_came(start_node, write_yaml):
    file = write_yaml("impatient.yaml", {"/**/simulator": {"ros__parameters": {"patience_s": 1}}})
    shipped = CONFIG_DIR / "params" / "sim.yaml"

    node = start_node(
        "simulator", "-r", "__ns:=/a/b", "--params-file", shipped, "--params-file", file, uavs=2
    )

    assert "slot 0 waited 1 s for uav_0, uav_1" in node.finish(1).stderr


@pytest.mark.parametrize(
    ("name", "parameters", "words"),
    [
        ("uav", {"policy": "prior", "uav_id": 3}, "uav_id: the fleet has 3 UAVs"),
        ("ground_server", {"policy": "absent.onnx"}, "absent.onnx: no such policy"),
        ("simulator", {"pacing": "fast"}, "pacing: should be 'real_time' or 'lockstep'"),
    ],
)
def test_a_node_refuses_bad_parameters_in_one_line(start_node, name, parameters, words):
    (line,) = start_node(name, **parameters).finish(2).stderr.splitlines()

    assert line.startswith(f"{name}: ")
    assert words in line


def test_the_trainer_publishes_progress_and_exports_a_policy(start_node, onlooker, tmp_path, write_yaml):
    pytest.importorskip("torch")
    progress = onlooker.listen(msg.TrainingProgress, "/training_progress")
    scenario = write_yaml("small.yaml", {"slots": 10, "devices": {"count": 5}})
    settings = write_yaml("quick.yaml", {"episodes": 4, "round_steps": 3, "width": 8})

    node = start_node("trainer", scenario=scenario, settings=settings, steps=6, out=tmp_path / "out")
    onlooker.until(lambda: (progress and progress[-1].policy) or node.process.poll())

    assert node.finish().stdout.strip() == progress[-1].policy == str(tmp_path / "out" / "policy.onnx")
    assert [message.steps for message in progress] == [0, 3, 6, 6]
    assert progress[-1].fraction == 1
    assert load_policy(progress[-1].policy, load_scenario("paper"), episode_seeds(0, 1)).metadata


def test_a_trainer_stopped_at_once_ends_cleanly_and_says_how_to_go_on(start_node, tmp_path):
    pytest.importorskip("torch")
    node = start_node("trainer", out=tmp_path / "out")
    node.wait_for_output("training on paper")

    node.process.terminate()

    assert "mode:=resume" in node.finish().stderr
    assert not (tmp_path / "out" / "policy.onnx").exists()
