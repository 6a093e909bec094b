"""What each service costs on this computer, against what the fleet file says."""

import time
from collections.abc import Iterator
from itertools import cycle

import psutil

from muav_mec.config.scenario import Scenario
from muav_mec.config.serving import Service, Serving
from muav_mec.errors import InputError
from muav_mec.serving import services

_MEASURE_S = 0.3


def _seconds_per_bit(service: Service, most_bytes: int) -> float:
    """The CPU time that the service takes for each bit of its sample."""
    function, items = services.load(service), services.sample_items(service, most_bytes)
    with services.errors_reported(service):
        services.compute(function, service, items[0])  # The first call loads and warms up.
        started_s, bits, bodies = time.process_time(), 0, cycle(items)
        until_s = time.monotonic() + _MEASURE_S
        while not bits or time.monotonic() < until_s:
            services.compute(function, service, item := next(bodies))
            bits += 8 * len(item)
    return (time.process_time() - started_s) / bits


def check_services(scenario: Scenario, serving: Serving, is_uav: bool) -> Iterator[tuple[str, bool, str]]:
    """A service passes if the workers keep up with the scenario's CPU: a UAV's, or else the server's too."""
    paces_hz = [scenario.uavs.cpu_hz / serving.workers]
    paces_hz += [] if is_uav else [scenario.server.cpu_hz / (serving.server_workers or serving.workers)]
    clock = psutil.cpu_freq()
    clock_hz = 1e6 * (clock.max or clock.current) if clock else 0.0
    for service in serving.services:
        try:
            cost_s = _seconds_per_bit(service, serving.max_body_bytes)
        except InputError as error:
            yield f"service {service.name}", False, str(error)
            continue
        measured = f"{cost_s * clock_hz:.0f} cycles per bit at {clock_hz / 1e9:.2f} GHz, " * bool(clock_hz)
        text = (
            f"{measured}{cost_s * 1e9:.1f} ns per bit; the fleet file says {service.cycles_per_bit:g} cycles"
        )
        if not (keeps_up := (least := cost_s * max(paces_hz)) <= service.cycles_per_bit):
            text += (
                f", which this computer cannot keep; write at least {least:.0f}, add workers or lower cpu_hz"
            )
        yield f"service {service.name}", keeps_up, text
