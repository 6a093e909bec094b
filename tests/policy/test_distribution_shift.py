import pytest

from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.policy.catalog import load_policy
from muav_mec.policy.distribution_shift import distribution_shift

TENFOLD = "devices.count=200 uavs.count=30 radio.uplink_hz=65e6 radio.backhaul_hz=65e6 server.cpu_hz=2e11"


def warning(name, overrides, policy):
    scenario = load_scenario(name, overrides.split())
    return distribution_shift(scenario, load_policy(policy, scenario, episode_seeds(0, 1)))


@pytest.mark.parametrize(
    ("name", "overrides", "policy"),
    [
        *((name, "", name) for name in ("paper", "congested", "disaster", "endurance")),
        ("paper", "", "congested"),
        ("congested", "uavs.count=8", "congested"),
        ("congested", TENFOLD, "congested"),
        ("endurance", "devices.battery_j=0.04", "endurance"),  # Near only to the low end of what it varied.
        ("paper_printed", "", "planner"),
    ],
)
def test_a_policy_on_home_ground_is_silent(name, overrides, policy):
    assert warning(name, overrides, policy) is None


@pytest.mark.parametrize(
    ("name", "overrides", "cause"),
    [
        ("disaster", "", "SNR is"),
        ("paper_printed", "", "the load on the uplink is 10.0 times higher"),
        ("endurance", "", "battery"),
        ("congested", "area_m=20000", "the spacing of the UAVs"),
        ("congested", "tasks.arrival_probability=0.1", "the arrival probability is 10.0 times lower"),
        ("congested", "radio.path_loss.model=al_hourani radio.path_loss.environment=urban", "is al_hourani"),
    ],
)
def test_a_policy_far_from_its_training_says_how(name, overrides, cause):
    assert cause in warning(name, overrides, "congested")
