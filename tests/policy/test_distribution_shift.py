import numpy as np
import pytest

from muav_mec.config.loading import builtin_scenarios
from muav_mec.config.random_scenario import random_scenario
from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.policy.catalog import load_policy
from muav_mec.policy.distribution_shift import distribution_shift
from muav_mec.resources import CONFIG_DIR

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
        *((name, "", "general") for name in [*builtin_scenarios(), CONFIG_DIR / "sites" / "valley.yaml"]),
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
        ("congested_field", "", "these are field conditions, not the paper's assumptions"),
        ("congested", "area_m=20000", "the spacing of the UAVs"),
        ("congested", "tasks.arrival_probability=0.1", "the arrival probability is 10.0 times lower"),
        ("congested", "radio.path_loss.model=al_hourani radio.path_loss.environment=urban", "is al_hourani"),
    ],
)
def test_a_policy_far_from_its_training_says_how(name, overrides, cause):
    assert cause in warning(name, overrides, "congested")


def test_general_is_silent_on_fresh_scenarios_from_the_ranges_of_its_mix():
    generator = np.random.default_rng(7)
    general = load_policy("general", load_scenario("paper"), episode_seeds(0, 1))
    assert {distribution_shift(random_scenario(generator), general) for _ in range(60)} == {None}


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("area_m=20000", "the spacing of the UAVs"),
        ("tasks.bits=[2e6,1e7]", "the load on the uplink"),
        ("radio.estimate_error_db=10", "the channel's error"),
        ("uavs.altitude_m=[900,1000]", "the altitude"),
    ],
)
def test_general_warns_far_outside_those_ranges(overrides, cause):
    assert cause in warning("congested_field", overrides, "general")
