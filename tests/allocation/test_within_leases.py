"""What a UAV does with its lease. The protocol that lends it is tested in `test_leases.py`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.policy.catalog import load_policy
from muav_mec.study.rollout import Rollout

NEARLY = 1 + 1e-5
POLICIES = ["heuristic", "congested", "prior", "nearest", "random"]


@pytest.mark.parametrize("policy", POLICIES)
@settings(max_examples=8)
@given(
    name=st.sampled_from(["congested_field", "disaster_field"]),
    uavs=st.integers(1, 6),
    devices=st.integers(1, 40),
    room=st.integers(1, 12),
    arrivals=st.sampled_from([1, 0.3]),
    link_delay_s=st.sampled_from([0, 0.005, 0.03]),
    battery_j=st.sampled_from([120, 200e3]),
)
def test_no_uav_goes_beyond_its_lease_and_no_budget_is_exceeded(
    traced, policy, name, uavs, devices, room, arrivals, link_delay_s, battery_j
):
    values = {
        "slots": 25, "uavs.count": uavs, "devices.count": devices, "uavs.max_devices": room,
        "tasks.arrival_probability": arrivals, "control.link_delay_s": link_delay_s,
        "uavs.battery_j": battery_j,
    }  # fmt: skip
    scenario = load_scenario(name).updated(values)
    run = traced(scenario, policy)
    association = run["association"]
    member = association[:, :, None] == np.arange(uavs)[:, None]  # [episode, slot, uav, device]

    def by_uav(field):
        return (member * run[field][:, :, None]).sum(-1)

    assert ((association == -1) | (association == run["lease_holder"])).all()
    assert member.sum(-1).max() <= room
    assert (by_uav("uplink_hz") <= run["lease_uplink_hz"] * NEARLY).all()
    assert (run["backhaul_hz"] <= run["lease_backhaul_hz"] * NEARLY).all()
    assert by_uav("uav_cpu_hz").max() <= scenario.uavs.cpu_hz * NEARLY
    assert run["lease_uplink_hz"].sum(-1).max() <= scenario.radio.uplink_hz * NEARLY
    assert run["lease_backhaul_hz"].sum(-1).max() <= scenario.radio.backhaul_hz * NEARLY
    assert run["server_cpu_hz"].sum(-1).max() <= scenario.server.cpu_hz * NEARLY
    assert not run["violations"].any()


def test_the_first_leases_are_equal_parts_and_later_ones_follow_the_load(traced):
    run = traced(load_scenario("disaster_field", ["slots=40"]), "heuristic")
    uavs = run["lease_uplink_hz"].shape[-1]
    for band in ("lease_uplink_hz", "lease_backhaul_hz"):
        np.testing.assert_allclose(run[band][:, 0], 6.5e6 / uavs)
        assert (np.ptp(run[band][:, -1], axis=-1) > 1e4).all()
    assert (run["lease_holder"][:, 0] >= 0).all()


@pytest.mark.parametrize("policy", ["heuristic", "congested", "prior", "nearest"])
def test_a_uav_s_action_depends_on_its_own_observation_and_lease_alone(policy):
    scenario, seeds = load_scenario("congested_field"), episode_seeds(0, 4)
    rollout, player = Rollout(scenario, seeds, leases=True), load_policy(policy, scenario, seeds)
    for _ in range(25):
        proposal = player.decide(rollout.state)
        rollout.step(player.grant(rollout.state, proposal), proposal.bid)
    state, peers = rollout.state, np.arange(3) != 1
    own = state.lease_holder == 1
    changed = state._replace(
        gain=state.gain * np.float32(1 + 6 * peers[:, None]),
        backhaul_gain=state.backhaul_gain * np.float32(1 + 6 * peers),
        uav_battery_j=state.uav_battery_j / (1 + peers),
        uav_velocity_mps=state.uav_velocity_mps + peers[:, None],
        lease_holder=np.where(own, 1, -1),
        lease_hz=state.lease_hz * ~peers[:, None],
    )
    in_fleet = player.grant(state, player.decide(state))
    alone = player.grant(changed, player.decide(changed, 1), 1)

    assert set(alone.association.flat) <= {-1, 1}
    assert (alone.association == 1).sum() > 8
    for name, one, other in zip(alone._fields, alone, in_fleet, strict=True):
        part = own if one.shape == own.shape else (slice(None), 1)
        np.testing.assert_allclose(one[part], other[part], rtol=2e-3, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("policy", ["heuristic", "nearest", "random"])
def test_an_episode_under_leases_does_not_depend_on_its_batch(traced, policy):
    scenario = load_scenario("disaster_field", ["slots=35"])
    alone, together = (traced(scenario, policy, episodes) for episodes in (1, 24))
    for name in alone.keys() - {"format", "scenario"}:
        np.testing.assert_array_equal(alone[name][0], together[name][0], err_msg=name)


def test_a_policy_on_a_bare_simulator_keeps_the_same_leases_as_evaluate(start, traced):
    simulator = start("congested_field", 2, slots=30)
    policy, expected = load_policy("prior", simulator.scenario, []), traced(simulator.scenario, "prior")
    for slot in range(30):
        success = simulator.step(policy.act(simulator.state)).success
        np.testing.assert_array_equal(success, expected["success"][:, slot])
