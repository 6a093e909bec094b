import json

import numpy as np
import pytest

from muav_mec.errors import InputError
from muav_mec.model.scenario import load_scenario
from muav_mec.study import evaluation
from muav_mec.study.trace import Trace


def recomputed_latency_s(slot, shared):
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
            remote += forwarded[i] * slot["cycles_per_bit"][i] / slot["server_cpu_hz"][i]
        yield uplink + max(local, remote)


@pytest.mark.parametrize(
    ("name", "policy"),
    [("paper", "random"), ("congested", "congested"), ("disaster", "disaster"), ("disaster", "planner")],
)
def test_a_run_can_be_recomputed_from_its_trace(tmp_path, monkeypatch, name, policy):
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
        latency_s = np.array(list(recomputed_latency_s(slot, shared)))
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
