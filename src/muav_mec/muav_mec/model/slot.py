"""One slot from action to reward, as a pure function on NumPy or torch."""

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import cast, may_hold, namespace, row_sum
from muav_mec.model.constraints import Lawful, enforce
from muav_mec.model.energy import device_energy_j, uav_energy_j
from muav_mec.model.latency import timing
from muav_mec.model.metrics import jain_index
from muav_mec.model.mobility import fly
from muav_mec.model.records import Action, Outcome, State

LATENCY_CAP = 2.0  # In deadlines. The paper's reward has no lower bound without it.


def play_slot(scenario: Scenario, state: State, action: Action) -> tuple[Outcome, State]:
    """The outcome, and the state that follows, which still holds this slot's tasks and gains."""
    return play_lawful(scenario, state, enforce(scenario, state, action))


def play_lawful(scenario: Scenario, state: State, lawful: Lawful) -> tuple[Outcome, State]:
    """`play_slot` for an action that is known to keep the limits."""
    xp, (action, by_uav, violations) = namespace(state.bits), lawful
    times = timing(scenario, state, action, by_uav)
    flight = fly(scenario, state.uav_position_m, state.uav_velocity_mps, action.velocity_mps)

    device_j = device_energy_j(action.device_power_w, times.uplink_s, state.deadline_s)
    uav_j = uav_energy_j(scenario, state, action, times, flight.velocity_mps, by_uav)
    device_left_j, uav_left_j = state.device_battery_j - device_j, state.uav_battery_j - uav_j
    success = times.latency_s <= state.deadline_s
    if may_hold(device_left_j < 0):
        success = success & (device_left_j >= 0)
        device_j = xp.minimum(device_j, cast(state.device_battery_j, device_j))
        device_left_j = device_left_j.clip(0, None)
    if may_hold(uav_left_j < 0):
        paid = uav_left_j >= 0
        success = success & by_uav.spread(paid)
        uav_j, uav_left_j = xp.minimum(uav_j, cast(state.uav_battery_j, uav_j)), uav_left_j.clip(0, None)
        flight = flight._replace(
            position_m=xp.where(paid[..., None], flight.position_m, state.uav_position_m),
            velocity_mps=flight.velocity_mps * paid[..., None],
            out_of_area=flight.out_of_area & paid,
        )

    # Rounding recovers the exact count, so rates do not drift over a long episode.
    if scenario.tasks.sporadic:
        earlier, idle = state.slot - state.idle_slots, cast(state.bits == 0, state.bits)
        arrived, state = earlier + 1 - idle, state._replace(idle_slots=state.idle_slots + idle)
        success_rate = (xp.round(state.success_rate * earlier) + success) / arrived.clip(1, None)
        jain = jain_index(success_rate, row_sum(cast(arrived > 0, idle)).clip(1, None))
    else:
        arrived = state.slot + 1
        success_rate = (xp.round(state.success_rate * state.slot) + success) / arrived
        jain = jain_index(success_rate)
    out_of_area = row_sum(cast(flight.out_of_area, jain))
    lateness = xp.minimum(times.latency_s, LATENCY_CAP * state.deadline_s) / state.deadline_s
    earliness = row_sum((1 - lateness) * (action.association >= 0))
    weights = scenario.reward
    reward = weights.latency * earliness + weights.fairness * jain - weights.out_of_area * out_of_area

    outcome = Outcome(
        action, times.latency_s, success, device_j, uav_j, success_rate, jain, reward, out_of_area,
        violations, arrived,
    )  # fmt: skip
    return outcome, state._replace(
        slot=state.slot + 1,
        device_battery_j=device_left_j,
        success_rate=success_rate,
        uav_position_m=flight.position_m,
        uav_velocity_mps=flight.velocity_mps,
        uav_battery_j=uav_left_j,
    )
