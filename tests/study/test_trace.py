import json
from pathlib import Path

import numpy as np
import pytest

from muav_mec.errors import InputError
from muav_mec.model.scenario import load_scenario
from muav_mec.study import evaluation
from muav_mec.study.trace import Trace, load_trace


def recomputed_latency_s(slot, shared, link_s, delay_s):
    """Section 2.3 of the paper, one task at a time, in float64 and with none of our code."""

    def rate(hertz, watts, gain):
        return hertz * np.log2(1 + watts * gain / (hertz * 10**-20.4))

    forwarded = (1 - slot["alpha"]) * slot["bits"]
    for i, k in enumerate(slot["association"].astype(int)):
        if k < 0:
            yield np.inf
            continue
        uplink = slot["bits"][i] / rate(slot["uplink_hz"][i], slot["device_power_w"][i], slot["gain"][k, i])
        local = remote = 0
        if slot["alpha"][i] > 0:
            local = slot["alpha"][i] * slot["bits"][i] * slot["cycles_per_bit"][i] / slot["uav_cpu_hz"][i]
        if forwarded[i] > 0:
            waited = forwarded[slot["association"] == k].sum() if shared else forwarded[i]
            remote = waited / rate(slot["backhaul_hz"][k], slot["uav_power_w"][k], slot["backhaul_gain"][k])
            remote += link_s + forwarded[i] * slot["cycles_per_bit"][i] / slot["server_cpu_hz"][i]
        yield delay_s + uplink + max(local, remote)


@pytest.mark.parametrize(
    ("name", "policy", "link_s", "delay_s"),
    [
        ("paper", "random", 0, 0),
        ("congested", "congested", 0, 0),
        ("disaster", "disaster", 0, 0),
        ("disaster", "planner", 0, 0),
        ("congested_field", "heuristic", 0.005, 0.002),
        ("disaster_field", "random", 0.005, 0.002),
        ("disaster_field", "planner", 0.005, 0.012),
    ],
)
@pytest.mark.filterwarnings("ignore:divide by zero")  # The server gives a task that it drops no CPU.
def test_a_run_can_be_recomputed_from_its_trace(tmp_path, monkeypatch, name, policy, link_s, delay_s):
    monkeypatch.setattr(evaluation, "_PAIRS_PER_BATCH", 130)  # Several batches.
    scenario = load_scenario(name).updated({"slots": 6})
    trace = Trace(tmp_path / "run.npz", scenario, 3)
    summary = evaluation.evaluate(scenario, policy, 3, trace=trace).summary()
    trace.save()

    stored = dict(np.load(tmp_path / "run.npz"))
    assert stored.pop("format") == 1
    shared = json.loads(str(stored.pop("scenario")))["radio"]["backhaul_sharing"] == "shared"
    assert stored.pop("device_position_m").shape == (3, scenario.devices.count, 2)
    for index in np.ndindex(3, 6):
        slot = {key: values[index].astype(float) for key, values in stored.items()}
        latency_s = np.array(list(recomputed_latency_s(slot, shared, link_s, delay_s)))
        np.testing.assert_allclose(slot["delay_s"], delay_s, rtol=1e-6)
        np.testing.assert_allclose(slot["latency_s"], latency_s, rtol=1e-4)
        assert (slot["success"] == (latency_s <= slot["deadline_s"])).all()

    rates = stored["success"].mean(1)
    assert summary["success_rate"] == pytest.approx(rates.mean())
    assert summary["worst_device"] == pytest.approx(rates.min(1).mean())
    assert summary["jain"] == pytest.approx((rates.mean(1) ** 2 / (rates**2).mean(1)).mean())
    assert summary["reward"] == pytest.approx(stored["reward"].sum(1).mean())
    median_s = np.percentile(stored["latency_s"][stored["success"]], 50, method="inverted_cdf")
    assert summary["latency_p50_s"] == pytest.approx(median_s, abs=1e-5)
    joules = stored["device_energy_j"].sum() / stored["success"].sum()
    assert summary["device_energy_per_success_j"] == pytest.approx(joules)
    assert summary["violations"] == 0


def test_a_trace_too_large_is_refused_before_the_run(tmp_path):
    with pytest.raises(InputError, match="trace fewer episodes"):
        Trace(tmp_path / "run.npz", load_scenario("disaster"), 1000)


@pytest.mark.parametrize(("name", "policy"), [("congested", "heuristic"), ("congested_field", "planner")])
def test_a_run_without_leases_records_none(traced, name, policy):
    stored = traced(load_scenario(name, ["slots=3"]), policy)
    assert (stored["lease_holder"] == -1).all()
    assert stored["lease_holder"].shape == (2, 3, 20)
    for resource in ("uplink", "backhaul", "server_cpu"):
        np.testing.assert_array_equal(stored[f"lease_{resource}_hz"], np.zeros((2, 3, 3)), strict=True)


def test_a_trace_of_release_0_2_0_opens_whole_and_keeps_the_paper_s_assumptions():
    path = Path(__file__).parents[1] / "data" / "format_1" / "trace.npz"
    recording, stored = load_trace(path), np.load(path)
    assert recording.scenario == load_scenario("congested", ["slots=3", "devices.count=6"])
    assert (recording.episodes, recording.slots) == (2, 3)
    assert set(stored) - set(recording.arrays) == {"format", "scenario", "reward", "violations"}
    np.testing.assert_equal(recording.arrays, {name: stored[name] for name in recording.arrays})
