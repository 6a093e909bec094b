import numpy as np
import pytest

from muav_mec.policy.fallback import Fallback


@pytest.mark.parametrize("name", ["paper", "congested", "disaster"])
@pytest.mark.parametrize("seed", range(3))
def test_uavs_alone_share_no_device_and_keep_to_their_own_cpu_and_band(start, name, seed):
    world = start(name, seed=seed)
    scenario, uavs = world.scenario, world.scenario.uavs

    actions = [Fallback(scenario, uav).act(world.state) for uav in range(uavs.count)]

    assert np.sum([action.association >= 0 for action in actions], 0).max() == 1
    # In `disaster` a UAV may start too far from all of its devices for any of them to be on time.
    assert sum((action.association >= 0).any() for action in actions) >= uavs.count - (name == "disaster")
    for uav, action in enumerate(actions):
        assert set(action.association[0]) <= {-1, uav}
        assert (start(name, seed=seed).step(action).success == (action.association == uav)).all()
        assert action.uplink_hz.sum() <= scenario.radio.uplink_hz / uavs.count * 1.0001
        assert action.uav_cpu_hz.sum() <= uavs.cpu_hz * 1.0001
        assert not action.server_cpu_hz.any()
