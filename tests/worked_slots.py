"""The slots of `data/worked_slots.json`, whose results were worked out without our code."""

import json
from pathlib import Path

import numpy as np

from muav_mec.model.channel import mean_gain
from muav_mec.model.parameters import parameters
from muav_mec.model.records import Action, State
from muav_mec.model.scenario import load_scenario

CASES = json.loads((Path(__file__).parent / "data" / "worked_slots.json").read_text())


def worked(case, changes=None, **given):
    """The scenario, state and action of a worked slot, with fading fixed at 1."""
    scenario = load_scenario(case["scenario"]).updated(
        {"devices.count": 5, "uavs.count": 2} | (changes or {})
    )
    given = {
        "device_battery_j": [10] * 5,
        "uav_battery_j": [200e3] * 2,
        "success_rate": [0] * 5,
        "velocity_mps": case["given"]["uav_velocity_mps"],
        **case["given"],
        **given,
    }
    arrays = {name: np.array([value]) for name, value in given.items()}
    p, uav_m = parameters(scenario), arrays["uav_position_m"].T
    arrays["gain"] = mean_gain(p, uav_m, *arrays["device_position_m"][0].T)[None]
    arrays["backhaul_gain"] = mean_gain(p, uav_m, *scenario.server.position_m).T
    state, action = (
        {name: arrays[name] for name in kind._fields if name in arrays} for kind in (State, Action)
    )
    return scenario, State(slot=0, **state), Action(**action)
