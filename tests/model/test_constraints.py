import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from muav_mec.errors import InputError
from muav_mec.model.records import Action
from muav_mec.policy.baselines import NearestPolicy

DEVICES, UAVS, ROOM = 6, 2, 2
SMALL = {"devices__count": DEVICES, "uavs__count": UAVS, "uavs__max_devices": ROOM}
WILD = st.floats() | st.sampled_from([0, 0.05, 0.5, 1, 15, -15, 2e6, 6e6, 4e9, 15e9, np.nan, np.inf, -np.inf])
SHAPES = dict.fromkeys(["uav_power_w", "backhaul_hz", "delay_s"], (1, UAVS)) | {"velocity_mps": (1, UAVS, 3)}
ACTIONS = st.builds(
    Action,
    arrays(np.int64, (1, DEVICES), elements=st.integers(-3, 3))
    | arrays(float, (1, DEVICES), elements=WILD | st.sampled_from([0, 1])),
    *(arrays(float, SHAPES.get(name, (1, DEVICES)), elements=WILD) for name in Action._fields[1:]),
)
NEARLY = 1 + 1e-6


@pytest.mark.filterwarnings("error")
@settings(max_examples=150)
@given(
    actions=st.lists(ACTIONS, min_size=1, max_size=3),
    name=st.sampled_from(["paper", "disaster", "disaster_field"]),
    uav_battery_j=st.sampled_from([10, 200e3]),
    device_battery_j=st.sampled_from([1e-4, 10]),
    acceleration=st.sampled_from([None, 2.5]),
)
def test_no_action_breaks_a_constraint_or_poisons_the_state(
    start, actions, name, uav_battery_j, device_battery_j, acceleration
):
    simulator = start(
        name, **SMALL, uavs__start_m=[[0.1, 999.9, 50], [500, 500, 120]], uavs__battery_j=uav_battery_j,
        devices__battery_j=device_battery_j, uavs__acceleration_mps2=acceleration,
    )  # fmt: skip
    for action in actions:
        before, outcome = simulator.state, simulator.step(action)
        after, done = simulator.state, outcome.action
        assert all(np.isfinite(field).all() for field in (*after, *done, *outcome[2:]))
        assert not np.isnan(outcome.latency_s).any()
        assert all((field >= 0).all() for field in done[1:] if field is not done.velocity_mps)

        served = done.association >= 0
        assert set(done.association.flat) <= {-1, 0, 1}
        assert not outcome.success[~served].any()
        for uav in range(UAVS):
            assert (done.association == uav).sum() <= ROOM
            assert done.uav_cpu_hz[done.association == uav].sum() <= 5e9 * NEARLY
        assert (abs(done.device_power_w[served] - 0.055) <= 0.045 * NEARLY).all()
        assert done.uav_power_w.max() <= 1
        assert done.alpha.max() <= 1
        assert max(done.uplink_hz.sum(), done.backhaul_hz.sum()) <= 6.5e6 * NEARLY
        assert done.server_cpu_hz.sum() <= 20e9 * NEARLY
        for battery, energy in (("device_battery_j", "device_energy_j"), ("uav_battery_j", "uav_energy_j")):
            left = getattr(after, battery)
            assert (left >= 0).all()
            np.testing.assert_allclose(getattr(before, battery) - getattr(outcome, energy), left, atol=1e-9)

        moved_m = after.uav_position_m - before.uav_position_m
        assert np.linalg.norm(moved_m[..., :2], axis=-1).max() <= 20 * 0.04 * NEARLY
        assert abs(moved_m[..., 2]).max() <= 5 * 0.04 * NEARLY
        assert ((after.uav_position_m >= [0, 0, 50]) & (after.uav_position_m <= [1000, 1000, 120])).all()


@settings(max_examples=40)
@given(action=ACTIONS)
def test_an_action_of_any_dtype_or_layout_is_carried_out_alike(start, action):
    with np.errstate(over="ignore"):
        ours = Action(action.association, *(field.astype(np.float32) for field in action[1:]))
    strided = Action(*(field.repeat(2, -1)[..., ::2] for field in action))
    np.testing.assert_equal(*(start("disaster", **SMALL).step(each) for each in (strided, ours)))


def test_an_action_over_budget_is_scaled_down_and_counted_in_its_own_episode_only(start):
    simulator = start(episodes=2)
    lawful = NearestPolicy(simulator.scenario).act(simulator.state)
    outcome = simulator.step(lawful._replace(uplink_hz=lawful.uplink_hz * np.float32([[3], [1]])))
    np.testing.assert_allclose(outcome.action.uplink_hz, lawful.uplink_hz, rtol=1e-5)
    assert outcome.violations.tolist() == [1, 0]


def test_one_number_cannot_stand_for_all_devices(start):
    simulator = start()
    lawful = NearestPolicy(simulator.scenario).act(simulator.state)
    with pytest.raises(InputError, match=r"uplink_hz has shape \(1, 1\); it must be \(1, 20\)"):
        simulator.step(lawful._replace(uplink_hz=np.float32([[6.5e6]])))
