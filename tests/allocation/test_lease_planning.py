import numpy as np

from muav_mec.allocation.fixed_shares import whole_budget_hz
from muav_mec.allocation.lease_planning import plan_leases
from muav_mec.allocation.load import blank_load
from muav_mec.model.scenario import load_scenario


def test_budgets_add_up_even_where_a_uav_loses_its_last_device():
    """Its sums over devices are then zero but for rounding, and may be just below it."""
    scenario, generator, batch, uavs, devices = (
        load_scenario("congested_field"),
        np.random.default_rng(0),
        300,
        3,
        20,
    )
    load = blank_load(batch, uavs, devices)
    load.gain[:] = 10 ** generator.uniform(-12, -9, load.gain.shape)
    load.gain[:, -1] *= 1e-5
    load.backhaul_gain[:], load.arrivals[:], load.bids[:] = 1e-10, 1, 1
    load.bits_per_s[:] = generator.uniform(1e6, 3e6, load.gain.shape)
    load.cycles_per_s[:] = load.bits_per_s * generator.uniform(300, 700, load.gain.shape)
    free_hz, earlier = (
        np.tile(whole_budget_hz(scenario), (batch, 1)),
        generator.integers(uavs, size=(batch, devices)),
    )

    holder, budget_hz = plan_leases(
        scenario, load, 50, [0, 1, 2], np.ones((batch, devices), bool), free_hz, earlier
    )

    assert (holder != uavs - 1).all(1).any()
    assert (budget_hz >= 0).all()
    np.testing.assert_allclose(budget_hz.sum(1), free_hz, rtol=1e-9)
