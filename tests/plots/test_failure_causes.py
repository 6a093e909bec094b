import json

import numpy as np
import pytest

from muav_mec.model.scenario import load_scenario
from muav_mec.plots import slots
from muav_mec.plots.failure_causes import count_causes
from muav_mec.plots.utilisation import utilisation
from muav_mec.policy.function_policy import FunctionPolicy
from muav_mec.policy.proposal import Proposal
from muav_mec.study.evaluation import evaluate
from muav_mec.study.trace import Trace, load_trace

# One device with a task of 1e8 cycles in every slot of 40 ms, and 100 ms for each.
ONE_QUEUE = {
    "slots": 40,
    "devices.count": 1,
    "tasks.bits": [1e5, 1e5],
    "tasks.cycles_per_bit": [1000, 1000],
    "tasks.deadline_s": [0.1, 0.1],
}


def played(scenario, policy="heuristic"):
    trace = Trace(None, scenario, 1)
    return evaluate(scenario, policy, 1, trace=trace).summary()["success_rate"], trace.recording()


def fates(recording):
    return {cause: count for cause, count in count_causes(recording).items() if count}


def never_bids(scenario, seeds):
    return FunctionPolicy(scenario, lambda _: Proposal(0, 0, 0, 0, 0.1, 0, 1, 0))


@pytest.mark.parametrize("name", ["congested", "congested_field", "bursty"])
@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({}, "short_of_cpu"),
        ({"radio.uplink_hz": 1e6}, "short_of_spectrum"),
        ({"radio.backhaul_hz": 5e4}, "short_of_backhaul"),
    ],
)
def test_more_of_the_resource_that_is_blamed_most_helps(name, values, cause):
    scenario = load_scenario(name).updated({"slots": 60} | values)
    success, recording = played(scenario)
    counts = count_causes(recording)
    assert max((key for key in counts if key.startswith("short")), key=counts.get) == cause
    doubled_cpus = {"uavs.cpu_hz": 2 * scenario.uavs.cpu_hz, "server.cpu_hz": 2 * scenario.server.cpu_hz}
    spectrum, cpu, backhaul = (
        played(scenario.updated(more))[0] - success
        for more in (
            {"radio.uplink_hz": 2 * scenario.radio.uplink_hz},
            doubled_cpus,
            {"radio.backhaul_hz": 1e9},
        )
    )
    assert (backhaul > 0.1) == (cause == "short_of_backhaul")
    assert (spectrum > cpu) == (cause == "short_of_spectrum")
    assert counts["succeeded"] / sum(counts.values()) == pytest.approx(success)
    assert all(0 <= share <= 1 for share in utilisation(recording).values())


@pytest.mark.parametrize("coordination", ["exchange", "lease"])
def test_a_fleet_with_too_few_places_is_full(coordination):
    values = {"slots": 5, "uavs.max_devices": 2, "control.coordination": coordination}
    _, recording = played(load_scenario("paper").updated(values), "prior")
    between_leases = (recording.arrays["lease_holder"] < 0).sum() if coordination == "lease" else 0
    expected = {"succeeded": 5 * 6, "uav_full": 5 * 14 - between_leases, "no_bid": between_leases}
    assert count_causes(recording).items() >= expected.items()
    assert utilisation(recording)["uav_places"] == 1


def test_a_task_for_which_nobody_bids_says_so():
    assert fates(played(load_scenario("paper", ["slots=5"]), never_bids)[1]) == {"no_bid": 100}


def test_tasks_behind_one_that_is_never_served_expire_in_the_queue_or_find_it_full():
    """Each lives three slots. With one place, every third gets in; with more, each is first for one slot."""
    scenario = load_scenario("paper").updated(ONE_QUEUE).updated({"tasks.deadline_s": [0.12, 0.12]})
    one, many = (fates(played(scenario.updated({"tasks.queue": places}), never_bids)[1]) for places in (1, 8))
    assert one == {"no_bid": 13, "queue_full": 26, "unfinished": 1}
    assert many == {"no_bid": 1, "expired_in_queue": 37, "unfinished": 2}


def test_a_device_that_computes_10_ms_in_every_40_is_a_quarter_used():
    _, recording = played(
        load_scenario("paper").updated(ONE_QUEUE | {"devices.cpu_hz": 1e10, "devices.battery_j": 100}),
        "local",
    )
    unused = dict.fromkeys(("uplink", "backhaul", "uav_cpu", "server_cpu", "uav_places"), 0)
    assert utilisation(recording) == pytest.approx(unused | {"device_cpu": 0.25})


@pytest.mark.parametrize("deadline_s", [0.04, 0.2])
def test_where_all_succeed_the_cpus_time_at_work_is_that_of_the_tasks_cycles(deadline_s):
    scenario = load_scenario("paper").updated({"slots": 200, "tasks.deadline_s": [deadline_s] * 2})
    success, recording = played(scenario)
    used, arrays = utilisation(recording), recording.arrays
    worked_hz = used["uav_cpu"] * 3 * 5e9 + used["server_cpu"] * 20e9
    assert success > 0.995
    assert worked_hz * 200 * 0.04 == pytest.approx(
        (arrays["bits"] * arrays["cycles_per_bit"]).sum(), rel=0.01
    )


def test_a_band_is_at_work_while_bits_are_on_it():
    """One device straight below its UAV, no fading: 40 + 20 log10(100) dB of loss, and 0.1 W in 1 MHz."""
    layout = {"kind": "points", "points": {"position_m": [[500, 500]]}}
    values = ONE_QUEUE | {"tasks.deadline_s": [0.04, 0.04], "devices.layout": layout, "radio.rician_db": 200}
    values |= {
        "uavs.count": 1,
        "uavs.start_m": [[500, 500, 100]],
        "radio.uplink_hz": 1e6,
        "radio.path_loss.p1": 2,
    }
    _, recording = played(load_scenario("paper").updated(values), "prior")
    bps = 1e6 * np.log2(1 + 0.1 * 1e-8 / (10**-20.4 * 1e6))
    assert utilisation(recording)["uplink"] == pytest.approx(1e5 / bps / 0.04, rel=1e-3)


def test_evaluate_says_why_for_each_policy_what_their_stored_traces_say(cli, tmp_path):
    words = ("evaluate", "--scenario", "bursty", "--set", "slots=40", "--episodes", 2, "--policy")
    both = json.loads(cli(*words, "local", "lyapunov", "--why", "--json")[1])["policies"]
    for name, told in both.items():
        out = cli(*words, name, "--why", "--trace", tmp_path / "run.npz")[1]
        recording = load_trace(tmp_path / "run.npz")
        assert told["tasks"] == np.count_nonzero(recording.arrays["bits"])
        assert told["failures"].items() < count_causes(recording).items()
        assert told["utilisation"] == utilisation(recording)
        assert ["uav_cpu", f"{told['utilisation']['uav_cpu']:.1%}"] in map(str.split, out.splitlines())
    assert both["local"]["utilisation"]["uav_cpu"] == 0 < both["lyapunov"]["utilisation"]["uav_cpu"]


@pytest.mark.parametrize("name", ["congested_field", "bursty"])
def test_a_run_that_is_explained_in_stretches_gives_what_it_gives_whole(monkeypatch, name):
    _, recording = played(load_scenario(name, ["slots=250", "radio.uplink_hz=2e6"]))
    counts, used = count_causes(recording), utilisation(recording)
    monkeypatch.setattr(slots, "_STRETCH_CELLS", 1)
    assert len(list(slots.stretches(recording, 0))) > 1
    assert count_causes(recording) == counts
    assert utilisation(recording) == pytest.approx(used)
