"""The processes that serve real tasks beside the nodes. Describing them checks their keys and services."""

import ssl
import sys

from muav_mec.ros.bringup.program import Program, Role
from muav_mec.ros.bringup.run_config import RunConfig
from muav_mec.ros.protocol import topics
from muav_mec.serving.extra import require_modules


def serving_programs(config: RunConfig, fleet_file: str, uav: int | None = None) -> list[Program]:
    """A UAV's gateway, or the ground's server; none if the fleet file serves no real tasks."""
    if not (config.fleet and (serving := config.fleet.serving)):
        return []
    require_modules()
    from muav_mec.serving import keys, services  # Other flights need neither aiohttp nor cryptography.

    name = "server" if uav is None else topics.uav_name(uav)
    keys.tls(serving, keys.GROUND if uav is None else name, ssl.Purpose.CLIENT_AUTH)
    if uav is not None:
        keys.read_digests(serving, config.scenario.devices.count)
    for service in serving.services:
        services.load(service)
    argv = (sys.executable, "-P", "-m", "muav_mec.serving.main", fleet_file, name)
    return [Program(name if uav is None else f"{name}'s gateway", Role.SERVICE, argv, restarts=True)]
