"""What a task costs in band and CPU at given prices. The planner, the leases and the ceiling all use it."""

from muav_mec.compiled import jit
from muav_mec.model.arrays import Numeric
from muav_mec.model.channel import spectral_efficiency
from muav_mec.model.elementwise import sqrt
from muav_mec.model.parameters import Parameters

_COMPUTING_SHARE = 0.6  # Of a typical deadline; sending takes the rest.


@jit
def task_cost(sending: Numeric, computing: Numeric) -> Numeric:
    """The cost of the cheapest split of a deadline, given each stage's if it could take all of the time."""
    return (sqrt(sending) + sqrt(computing)) ** 2


@jit
def share_of_resources(
    bits_per_s: Numeric, cycles_per_bit: Numeric, signal: Numeric, band_hz: float, cpu_hz: float, tasks: float
) -> Numeric:
    """`task_cost` where a whole band and a whole CPU each cost 1, and so many tasks share the band."""
    whole_band_bps = spectral_efficiency(signal, band_hz / tasks) * band_hz + 1e-6
    return task_cost(bits_per_s / whole_band_bps, bits_per_s * cycles_per_bit / cpu_hz)


@jit
def root_cpu_price(free_hz: float, elastic_hz: float, carried_hz: float, server_root_price: float) -> float:
    """The square root r of the price at which a UAV's supply of computing meets its demand.

    Beyond the least that its tasks could do with, they ask for `elastic_hz / r`. The UAV has `free_hz` left
    for that, and its backhaul brings `carried_hz * (1 - server_root_price / r)` more from the server.
    """
    alone = elastic_hz / max(free_hz, 1.0)
    helped = (elastic_hz + carried_hz * server_root_price) / max(free_hz + carried_hz, 1.0)
    return min(alone, max(helped, server_root_price))


@jit
def root_server_price(p: Parameters, delay_s: float) -> float:
    """The square root of what computing costs on the server, where the ground link takes part of its time."""
    left_s = _COMPUTING_SHARE * ((p.shortest_deadline_s + p.longest_deadline_s) / 2 - delay_s)
    return float(1 / sqrt(max(1 - p.link_delay_s / max(left_s, 1e-9), 0.1)))
