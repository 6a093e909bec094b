"""Hostile policies, and flight through the filter. It is integrated here, with no edge to hold a UAV in."""

import numpy as np

from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator
from muav_mec.safety.braking import Margins
from muav_mec.safety.filter import SafetyFilter
from muav_mec.safety.half_spaces import PeerStates

SLOT_S = 0.1
EXACT = Margins()
LATE = Margins(reaction_s=1.5, position_m=2.0, fresh_s=0.5)


def scenario(**values):
    values = {key.replace("__", "."): value for key, value in values.items()}
    return load_scenario("paper").updated({"slot_s": SLOT_S, "uavs.battery_j": 1e9} | values)


def ram(position_m, generator):
    return (np.roll(position_m, 1, axis=1) - position_m) * 1e3


def crowd(position_m, generator):
    return ((100, 100, 0) - position_m) * 1e3


def flee(position_m, generator):
    return (position_m - position_m.mean(1, keepdims=True)) * 1e3


def garbage(position_m, generator):
    return generator.choice(
        [np.nan, np.inf, -np.inf, 3e38, -3e38, 7, -7], position_m.shape, p=[0.02] * 3 + [0.235] * 4
    )


def fly(
    rules,
    policies,
    steps,
    seed=0,
    margins=EXACT,
    delay=0,
    silent=None,
    battery_j=1e9,
    episodes=8,
    home_m=None,
):
    """[step, episode, uav, 3] positions. Poses and commands are `delay` steps late.

    `silent` is (UAV, step): from then on it is unheard, and flies its last command for the reaction time.
    """
    limits, generator = rules.uavs, np.random.default_rng(seed)
    position_m = Simulator(rules, episode_seeds(seed, episodes)).state.uav_position_m
    home_m = (
        position_m if home_m is None else np.broadcast_to(np.array(home_m, float), position_m[..., :2].shape)
    )
    velocity_mps, safety = 0 * position_m, SafetyFilter(rules, margins, home_m)
    poses, commands = [(position_m, velocity_mps)] * (delay + 1), [velocity_mps] * delay
    for step in range(steps):
        heard = PeerStates(
            *(x.copy() for x in poses[-1 - delay]), np.full(position_m.shape[:2], delay * SLOT_S)
        )
        if is_silent := silent and step > silent[1]:
            uav, since = silent
            heard.position_m[:, uav], heard.velocity_mps[:, uav] = (x[:, uav] for x in poses[since])
            heard.age_s[:, uav] += (step - since) * SLOT_S
        wanted_mps = policies[step * len(policies) // steps](position_m, generator).astype(np.float32)
        command_mps = safety.step(heard, 0 * heard.age_s + battery_j, wanted_mps)
        assert np.linalg.norm(command_mps[..., :2], axis=-1).max() <= limits.speed_mps * (1 + 1e-6)
        assert abs(command_mps[..., 2]).max() <= limits.climb_mps * (1 + 1e-6)
        if is_silent:
            coasting = (step - since + 2 * delay) * SLOT_S < margins.reaction_s
            command_mps[:, uav] = commands[-1][:, uav] * coasting
        commands.append(command_mps)
        change_mps = commands[-1 - delay] - velocity_mps
        if limits.acceleration_mps2:
            size = np.linalg.norm(change_mps, axis=-1, keepdims=True)
            change_mps *= np.minimum(1, limits.acceleration_mps2 * SLOT_S / (size + 1e-15))
        velocity_mps = velocity_mps + change_mps
        position_m = position_m + velocity_mps * SLOT_S
        poses.append((position_m, velocity_mps))
    return np.array([position_m for position_m, _ in poses])


def least_distance_m(position_m):
    distance_m = np.linalg.norm(position_m[..., None, :] - position_m[..., None, :, :], axis=-1)
    return distance_m[..., ~np.eye(position_m.shape[-2], dtype=bool)].min()
