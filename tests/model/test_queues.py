import numpy as np
import pytest

from muav_mec.config.scenario import Scenario
from muav_mec.model.luck import episode_seeds, samples
from muav_mec.model.records import QUEUED, blank_action
from muav_mec.model.simulator import Simulator
from muav_mec.study.evaluation import evaluate
from muav_mec.study.trace import Trace

SLOT_S = 0.04
# One device under one UAV, with no fading and tasks of 1e8 cycles.
SIMPLE = Scenario(format=1).updated(
    {
        "area_m": 1,
        "server.position_m": [0, 0],
        "devices.count": 1,
        "devices.battery_j": 1e6,
        "uavs.count": 1,
        "uavs.start_m": [[0, 0, 100]],
        "tasks": {"bits": [1e5, 1e5], "cycles_per_bit": [1000, 1000], "deadline_s": [0.4, 0.4]},
        "radio.rician_db": 200,
    }
)


def rate_bps(power_w, band_hz):
    return band_hz * np.log2(1 + power_w * 1e-8 / (10**-20.4 * band_hz))


def grant(state, **values):
    action = blank_action(*state.gain.shape)
    usual = {"association": 0, "device_power_w": 0.1, "uplink_hz": 6.5e6, "alpha": 1, "uplink_slots": 1}
    for name, value in (usual | values).items():
        getattr(action, name)[:] = value
    return action


def start(**values):
    return Simulator(SIMPLE.updated(values), episode_seeds(0, 1))


@pytest.mark.parametrize("where", ["device", "uav"])
def test_the_mean_wait_is_that_of_a_geo_d_1_queue(where):
    arrivals, service = 0.25, 3
    values = {"tasks.arrival_probability": arrivals, "tasks.deadline_s": [8, 8], "tasks.queue": 100}
    values |= {"devices.cpu_hz": 1e8 / (service * SLOT_S), "uavs.max_devices": 1, "slots": 1500}
    simulator, latencies_s = Simulator(SIMPLE.updated(values), episode_seeds(0, 200)), []
    cpu_hz = 1e8 / (0.999 * service * SLOT_S - 1e5 / rate_bps(0.1, 6.5e6))
    for _ in range(1500):
        asked = {"local": 1} if where == "device" else {"uav_cpu_hz": cpu_hz, "cpu_slots": service}
        outcome = simulator.step(grant(simulator.state, association=-(where == "device"), **asked))
        latencies_s += outcome.latency_s[outcome.success].tolist()
    expected = arrivals * service * (service - 1) / (2 * (1 - arrivals * service))
    assert np.mean(latencies_s) / SLOT_S - service == pytest.approx(expected, rel=0.05)


def test_an_unserved_task_waits_until_its_deadline_and_a_full_queue_turns_tasks_away():
    simulator, seen = start(**{"tasks.deadline_s": [0.2, 0.2], "tasks.queue": 2}), []
    for _ in range(8):
        seen.append((simulator.state.queue[0, 0, QUEUED], simulator.state.deadline_s[0, 0]))
        simulator.step(blank_action(1, 1, 1))
    # The tasks of slots 0 and 1 take the places, and then those of slots 5 and 6.
    left_s = [0.2, 0.16, 0.12, 0.08, 0.04, 0.04, 0.16, 0.12]
    np.testing.assert_allclose(seen, list(zip([1] + [2] * 7, left_s, strict=True)), rtol=1e-5)


@pytest.mark.parametrize(("cpu_slots", "on_time"), [(2, False), (3, True)])
def test_work_that_overruns_its_cpu_reservation_fails(cpu_slots, on_time):
    simulator = start()
    outcome = simulator.step(grant(simulator.state, uav_cpu_hz=1e9, cpu_slots=cpu_slots))
    assert outcome.latency_s.item() == pytest.approx(0.1 + 1e5 / rate_bps(0.1, 6.5e6), rel=1e-4)
    assert outcome.success.item() == on_time


@pytest.mark.parametrize(("uplink_slots", "on_time"), [(1, False), (2, True)])
def test_a_device_shows_no_task_while_it_uploads_and_fails_if_that_takes_longer(uplink_slots, on_time):
    simulator = start()
    assert SLOT_S < 1e5 / rate_bps(0.1, 1e5) < 2 * SLOT_S
    outcome = simulator.step(grant(simulator.state, uplink_hz=1e5, uav_cpu_hz=1e9, uplink_slots=uplink_slots))
    assert outcome.success.item() == on_time
    assert (simulator.state.bits.item() == 0) == (uplink_slots == 2)


def test_cpu_that_is_held_cannot_be_granted_again_until_it_is_released():
    simulator = start()
    simulator.step(grant(simulator.state, uav_cpu_hz=4e9, cpu_slots=3))
    outcomes = [simulator.step(grant(simulator.state, uav_cpu_hz=5e9, cpu_slots=1)) for _ in range(3)]
    assert [each.action.uav_cpu_hz.item() for each in outcomes] == pytest.approx([1e9, 1e9, 5e9])
    assert [each.violations.item() for each in outcomes] == [1, 1, 0]


def test_a_backhaul_sends_the_bits_of_earlier_slots_first():
    simulator = start()
    forward = {"alpha": 0, "uav_power_w": 1, "backhaul_hz": 5e4, "server_cpu_hz": 5e9}
    first, second = (simulator.step(grant(simulator.state, **forward)) for _ in range(2))
    relay_s = 1e5 / rate_bps(1, 5e4)
    assert relay_s > SLOT_S
    assert first.latency_s.item() == pytest.approx(1e5 / rate_bps(0.1, 6.5e6) + relay_s + 0.02, rel=1e-3)
    assert second.latency_s.item() == pytest.approx(first.latency_s.item() + relay_s - SLOT_S, rel=1e-4)


def test_computing_on_the_device_costs_its_cycles_and_no_delay_of_deciding():
    simulator = start(**{"devices.cpu_hz": 2e9, "decision_delay_s": 0.01})
    outcome = simulator.step(grant(simulator.state, association=-1, local=1))
    assert outcome.success.item()
    assert outcome.latency_s.item() == pytest.approx(0.05)
    assert outcome.device_energy_j.item() == pytest.approx(1e-28 * 4e18 * 1e8)


def test_a_task_that_cannot_be_split_runs_in_one_place():
    simulator = start(**{"tasks.divisible": False})
    outcome = simulator.step(grant(simulator.state, alpha=0.7, uav_cpu_hz=1e9))
    assert (outcome.action.alpha.item(), outcome.violations.item()) == (1, 1)


def test_bursts_have_the_share_and_the_memory_of_their_two_means():
    scenario = Scenario().updated({"tasks.bursts": {"on_s": 0.4, "off_s": 0.8}, "devices.count": 200})
    sending = np.array([sample.bits > 0 for sample in samples(scenario, episode_seeds(0, 4), 400)])
    assert sending.mean() == pytest.approx(1 / 3, abs=0.01)
    correlation = np.corrcoef(sending[:-5].ravel(), sending[5:].ravel())[0, 1]
    assert correlation == pytest.approx(np.exp(-5 * SLOT_S * (1 / 0.4 + 1 / 0.8)), abs=0.015)


def test_a_trace_keeps_each_result_in_the_slot_in_which_its_task_arrived(tmp_path):
    scenario = SIMPLE.updated({"devices.count": 12, "uavs.cpu_hz": 1e9, "server.cpu_hz": 1e9, "slots": 60})
    scenario = scenario.updated({"tasks.arrival_probability": 0.1})
    trace = Trace(tmp_path / "run.npz", scenario, 2)
    rate = evaluate(scenario, "heuristic", 2, trace=trace).per_episode["success_rate"]
    trace.save()
    stored = np.load(tmp_path / "run.npz")
    np.testing.assert_allclose(stored["success"].sum((1, 2)) / (stored["bits"] > 0).sum((1, 2)), rate)
    episode, slot, device = (stored["association"] >= 0).nonzero()
    waited = stored["waited_slots"][episode, slot, device]
    assert waited.max() > 1
    assert (stored["bits"][episode, slot - waited, device] > 0).all()
    assert (stored["latency_s"][episode, slot - waited, device] > waited * SLOT_S).all()
    assert np.isfinite(stored["latency_s"]).sum() == len(slot)
