"""The part of `Parameters` that the models of the mean gain read."""

from typing import Annotated, Any

import numpy as np

from muav_mec.compiled import Record
from muav_mec.config.channel import ALTITUDES, ENVIRONMENTS, MODELS, OFFSETS, Environment
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array


class ChannelParameters(Record):
    path_loss: int  # Its place in `config.channel.MODELS`.
    gain_at_1m_db: float
    p1: float
    p2: float
    carrier_hz: float
    sight_a: float
    sight_b: float
    clear_db: float
    blocked_db: float
    # A kernel is given the record's address, so its size costs nothing.
    table_db: Annotated[Array, (np.float32, ALTITUDES * OFFSETS)]


def channel_values(scenario: Scenario) -> dict[str, Any]:
    loss = scenario.radio.path_loss
    environment = ENVIRONMENTS[loss.environment] if loss.environment else Environment(0, 0, 0, 0)
    return {
        "path_loss": MODELS.index(loss.model),
        "gain_at_1m_db": loss.gain_at_1m_db,
        "p1": loss.p1,
        "p2": loss.p2,
        "carrier_hz": loss.carrier_hz,
        "sight_a": environment.a,
        "sight_b": environment.b,
        "clear_db": environment.clear_db,
        "blocked_db": environment.blocked_db,
        "table_db": loss.table_db or 0,
    }
