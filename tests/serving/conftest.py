"""Real gateways, workers, server and hub on loopback. A test takes the nodes' place, and grants."""

import asyncio
import http.client
import socket
import ssl
import threading
import time
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path

import pytest
import yaml

from muav_mec.config.fleet_file import load_serving
from muav_mec.config.serving import host_and_port
from muav_mec.model.luck import episode_seeds
from muav_mec.model.records import blank_action
from muav_mec.serving import keys
from muav_mec.serving.gateway import start_gateway
from muav_mec.serving.hub import Hub
from muav_mec.serving.server import start_server

DEVICES = 64  # Each test takes new ones, so that none meets another's limits.
SERVICE = """
import os, time

def act(item):
    if item == b"hang":
        time.sleep(1000)
    if item == b"slow":
        time.sleep(0.6)
    if item == b"exit":
        os._exit(1)
    print("chatter")
    return 1 / 0 if item == b"fail" else [item.decode(), os.getpid()]
"""


def free_addresses(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{probe.getsockname()[1]}" for probe in probes]


def write_fleet(folder, scenario=None, **serving):
    """Two UAVs. An item of the service costs 3.2 M cycles: 3.2 ms on a UAV."""
    broker, server, *gateways = free_addresses(4)
    tasks = {"deadline_s": [0.2, 10], "queue": 4}
    values = {"area_m": 300, "devices": {"count": DEVICES}, "tasks": tasks, "uavs": {"cpu_hz": 1e9}}
    service = {"name": "act", "function": "service.py:act", "item_bytes": 4, "cycles_per_bit": 1e5}
    section = {"gateways": gateways, "broker": broker, "server": server, "services": [service]}
    fleet = {
        "scenario": "tasks.yaml",
        "policy": "heuristic",
        "origin": {"latitude_deg": 0, "longitude_deg": 0, "altitude_m": 0},
        "fence_m": [[20, 20], [280, 20], [280, 280], [20, 280]],
        "uavs": [{"id": 0}, {"id": 1}],
        "serving": section | {"max_body_bytes": 100_000} | serving,
    }
    (folder / "service.py").write_text(SERVICE)
    (folder / "tasks.yaml").write_text(yaml.safe_dump({"format": 2} | values | (scenario or {})))
    (folder / "fleet.yaml").write_text(yaml.safe_dump(fleet))
    return folder / "fleet.yaml"


@pytest.fixture
def fleet_file(tmp_path):
    return lambda scenario=None, **serving: write_fleet(tmp_path, scenario, **serving)


class Fleet:
    def __init__(self, folder):
        self.scenario, self.serving = load_serving(write_fleet(folder))
        keys.make_keys(self.serving, DEVICES)
        self.tokens, self.authority = keys.read_tokens(self.serving), str(Path(self.serving.keys, "ca.pem"))
        self.trust = ssl.create_default_context(cafile=self.authority)
        self.hub, self.stacks = Hub(self.scenario, self.serving, episode_seeds(0, 1)), {}
        self.unused, self.grants = iter(range(DEVICES)), {}  # By device: the UAV and its share.
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        self.slots = asyncio.run_coroutine_threadsafe(self._play(), self.loop)
        for name in ("server", 0, 1):
            self.start(name)
        self.until(lambda: self.hub.is_linked(0) and self.hub.is_linked(1))

    def run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(60)

    def start(self, name):
        self.stacks[name] = stack = AsyncExitStack()
        given = stack, self.scenario, self.serving
        self.run(start_server(*given) if name == "server" else start_gateway(*given, name))

    def stop(self, name):
        self.run(self.stacks.pop(name).aclose())

    def device(self, uav=0, alpha=1.0):
        """One whose every task is granted by this UAV; by none if that is None."""
        device = next(self.unused)
        if uav is not None:
            self.grants[device] = uav, alpha
        return device

    def open(self, device, size, path="/act?deadline_s=10", uav=0, **headers):
        """A connection on which the headers have been sent."""
        connection = http.client.HTTPSConnection(self.serving.gateways[uav], context=self.trust, timeout=60)
        connection.putrequest("POST", path)
        token = {} if device is None else {"Authorization": f"Bearer {self.tokens[device]}"}
        for name, value in (token | {"Content-Length": size} | headers).items():
            if value is not None:
                connection.putheader(name.replace("_", "-"), value)
        connection.endheaders()
        return connection

    def post(self, device, body, *words, **options):
        connection = self.open(device, len(body), *words, **options)
        connection.send(body)
        return self.answer(connection)

    @staticmethod
    def answer(connection):
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def connect(self, address):
        return socket.create_connection(host_and_port(address), 60)

    @staticmethod
    def until(condition):
        deadline_s = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline_s, "gave up waiting"
            time.sleep(0.01)

    async def _play(self):
        rollout, slot_s = self.hub.rollout, self.scenario.slot_s
        while True:
            with self.hub.lock:
                rollout.show(now_s := time.monotonic())
                for device in rollout.world.shown.keys() & self.grants.keys():
                    uav, alpha = self.grants[device]
                    rollout.world.grant(uav, device, alpha, (0.1, 1e6), (1.0, 1e6))
                rollout.ledger.expire(now_s, now_s + slot_s)
                rollout.step(blank_action(1, 2, DEVICES))
            await asyncio.sleep(slot_s)


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    fleet = Fleet(tmp_path_factory.mktemp("fleet"))
    yield fleet
    fleet.slots.cancel()
    for name in list(fleet.stacks):
        fleet.stop(name)
    fleet.hub.close()
    fleet.loop.call_soon_threadsafe(fleet.loop.stop)
