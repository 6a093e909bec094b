"""What a UAV can hand out in this slot: what is free of its lease, or in the exchange of the fleet's all."""

from muav_mec.compiled import borrowing
from muav_mec.model.parameters import Parameters
from muav_mec.model.records import BACKHAUL, SERVER_CPU, UAV_CPU, State
from muav_mec.model.reservations import free, held

# Where tasks last, a lease is a share of the server's free CPU. It counts this many times, as not every UAV
# forwards in every slot.
_SERVER_OVERBOOKING = 2.0


@borrowing
def budget_hz(episode: int, p: Parameters, state: State, uav: int, resource: int) -> float:
    """Whether it is free or not."""
    if resource == UAV_CPU:
        return p.uav_cpu_hz
    if state.lease_holder.size:
        return float(state.lease_hz[episode, uav, resource])
    return whole_hz(p, resource)


@borrowing
def whole_hz(p: Parameters, resource: int) -> float:
    return (p.uplink_hz, p.backhaul_hz, p.server_cpu_hz, p.uav_cpu_hz)[resource]


@borrowing
def free_hz(episode: int, p: Parameters, state: State, uav: int, resource: int) -> float:
    """A UAV can use again the backhaul band that it holds."""
    own_hz, budget = held(episode, state, uav, resource), budget_hz(episode, p, state, uav, resource)
    reusable_hz = own_hz if resource == BACKHAUL else 0.0
    if resource == UAV_CPU:
        return max(budget - own_hz, 0.0)
    if resource == SERVER_CPU and state.held.size:
        share = min(budget / p.server_cpu_hz * _SERVER_OVERBOOKING, 1.0)
        return share * free(episode, state, SERVER_CPU, p.server_cpu_hz)
    # A UAV that has gone silent or serves alone may still hold band that has been lent anew.
    anybodys_hz = free(episode, state, resource, whole_hz(p, resource)) + reusable_hz
    return min(max(budget - own_hz + reusable_hz, 0.0), anybodys_hz)
