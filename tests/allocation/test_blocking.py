"""A task that cannot fit is skipped, whatever its priority, and costs the others nothing."""

import numpy as np
import pytest

from muav_mec.model.scenario import load_scenario
from muav_mec.policy.function_policy import FunctionPolicy
from muav_mec.policy.observation import DEVICE_COLUMNS, OWN_COLUMNS
from muav_mec.policy.proposal import Proposal
from muav_mec.resources import default_policy

URBAN = {"format": 1, "slots": 60, "radio": {"path_loss": {"model": "al_hourani", "environment": "urban"}}}


@pytest.fixture
def site(tmp_path, write_yaml):
    def site(points_m, **keys):
        np.savetxt(tmp_path / "site.csv", points_m, "%d", ",", header="x_m,y_m", comments="")
        devices = {"layout": {"kind": "file", "path": "site.csv"}}
        return load_scenario(write_yaml("site.yaml", URBAN | {"devices": devices} | keys))

    return site


@pytest.mark.parametrize(
    ("policy", "least"),
    [(default_policy("site.yaml"), 0.93), ("planner", 0.94), ("prior", 0.93), ("heuristic", 0.9)],
)
def test_one_device_out_of_reach_is_the_only_one_that_fails(site, traced, policy, least):
    points_m = [*np.random.default_rng(0).integers(0, 900, (19, 2)), (8000, 450)]
    scenario = site(
        points_m, uavs={"start_m": [[450, 450, 60]]}, server={"position_m": [450, 450]}, slots=200
    )
    success = traced(scenario, policy)["success"]
    assert success[..., :19].sum(-1).mean() / 20 >= least  # Of 0.95
    assert success.any(-1).all()


def lightest_first_with_a_dead_backhaul(lift):
    """The UAV east of 3 km has no power for its backhaul, and lifts the priority of its own tasks."""

    def propose(observation):
        device = dict(zip(DEVICE_COLUMNS, observation.devices.transpose(2, 0, 1), strict=True))
        own = dict(zip(OWN_COLUMNS, observation.own.T, strict=True))
        far = own["x_m"] > 3000
        priority = lift * far[:, None] - np.log(
            device["bits"] * device["cycles_per_bit"] / device["deadline_s"]
        )
        return Proposal(device["gain"], priority, 0, 0, 0.1, 0, own["uav_max_w"] * ~far, 0)

    return lambda scenario, _: FunctionPolicy(scenario, propose)


def test_a_uav_that_ranks_its_tasks_first_and_cannot_forward_them_blocks_no_other(site, traced):
    generator = np.random.default_rng(0)
    scenario = site(
        [*generator.integers(0, 300, (12, 2)), *generator.integers((6000, 0), (6200, 200), (8, 2))],
        tasks={"cycles_per_bit": [500, 1000]},
        uavs={"start_m": [[80, 150, 60], [220, 150, 60], [6100, 100, 60]]},
        server={"position_m": [150, 150]},
    )
    modest, pushy = (
        traced(scenario, lightest_first_with_a_dead_backhaul(lift))["success"][..., :12].mean()
        for lift in (0, 10)
    )
    assert modest > 0.8
    assert pushy == pytest.approx(modest, abs=0.005)


@pytest.mark.parametrize("name", ["congested", "congested_field"])
def test_a_huge_task_of_the_highest_priority_leaves_the_rest_to_be_served(start, name):
    def served(first_bits):
        simulator = start(name, 40, uavs__max_devices=20)
        simulator.state.bits[:, 0] = first_bits

        def largest_first(seen):
            bits, gain = (seen.devices[..., DEVICE_COLUMNS.index(column)] for column in ("bits", "gain"))
            return Proposal(gain, bits, 0, 0, 0.1, 0, 1, 0)

        return FunctionPolicy(simulator.scenario, largest_first).act(simulator.state).association >= 0

    assert not served(1e8)[:, 0].any()
    assert served(1e8).mean() == pytest.approx(served(0).mean(), abs=0.005)
    assert served(1e8).mean() > 0.4
