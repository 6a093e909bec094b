"""The ground station and three UAVs, each in a network namespace of its own, on one bridge.

With -s it prints the ground station's figures for each stretch of five seconds.
"""

import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

pytest.importorskip("pymavlink")

from vehicle import fleet_of

PROGRESS = r"\[([\d.]+)\] \[simulator\]: slot (\d+): success ([\d.]+).* (\d) of 3 UAVs, (\d+) slots missed"
LOSS = """table bridge loss { chain forward {
    type filter hook forward priority 0; numgen random mod 100 < 5 drop; }; }"""


class Host:
    """With shared memory of its own too, or DDS would go round the bridge."""

    def __init__(self, spawn):
        holder = spawn("unshare", "-nm", "sh", "-ec", "mount -t tmpfs none /dev/shm; echo ready; sleep 900")
        holder.wait_for_output("ready")
        self.pid, self._spawn = holder.process.pid, spawn
        self._inside = ("nsenter", "-n", "-m", f"-t{self.pid}", "--wd=.")
        self.run("ip link set lo up")

    def run(self, script):
        subprocess.run([*self._inside, "sh", "-ec", script], check=True)

    def start(self, *words):
        return self._spawn(*self._inside, sys.executable, "-m", "muav_mec.cli.main", *words)


class Field:
    def __init__(self, spawn, file):
        self.switch, hosts = Host(spawn), [Host(spawn) for _ in range(4)]
        self.switch.run("ip link add name br0 type bridge mcast_snooping 0; ip link set br0 up")
        for port, host in enumerate(hosts):
            self.switch.run(f"ip link add port{port} type veth peer name eth0 netns {host.pid}")
            self.switch.run(f"ip link set port{port} master br0 up")
            host.run(
                f"ip address add 192.0.2.{port + 1}/24 dev eth0; ip link set eth0 {'up' if port else 'down'}"
            )
        self.ground = hosts[3].start("ground", "--fleet", file, "--open", "--json")
        uavs = [hosts[uav].start("uav", "--fleet", file, "--open", "--id", uav) for uav in range(3)]
        uavs[0].wait_for_output("waits for the first tasks")  # Its network comes up late.
        hosts[0].run("ip link set eth0 up")
        self._last = None

    def stretch(self, title):
        """The UAVs heard at the next word of progress, and the share of slots missed since the last."""
        before, seen = self._last, len(re.findall(PROGRESS, self.ground.stderr))
        while len(lines := re.findall(PROGRESS, self.ground.stderr)) == seen:
            assert self.ground.process.poll() is None, self.ground.stderr
            time.sleep(0.05)
        self._last = at_s, slot, success, uavs, missed = [float(word) for word in lines[-1]]
        if not before:
            return uavs, 1
        slots, missed = slot - before[1], missed - before[4]
        print(f"{title}: {slots / (at_s - before[0]):.1f} Hz, {missed:g} of {slots:g} missed, {success=}")
        return uavs, missed / slots

    def settle(self, title):
        assert any(uavs == 3 and missed < 0.5 for uavs, missed in (self.stretch(title) for _ in range(8)))

    def finish(self):
        self.ground.process.terminate()
        return self.ground.finish(128 + signal.SIGTERM).metrics()


@pytest.fixture
def field(spawn, write_yaml):
    if not (shutil.which("ip") and shutil.which("nft")) or subprocess.call(["unshare", "-nm", "true"]):
        pytest.skip("needs root, iproute2 and nftables to make network namespaces")
    return Field(spawn, write_yaml("fleet.yaml", fleet_of(None, None, None)))


def test_the_fleet_rides_out_a_late_network_a_partition_and_lost_packets(field):
    field.settle("start")

    field.switch.run("ip link set port2 nomaster")
    assert field.stretch("uav_2 cut off")[0] == 2
    field.switch.run("ip link set port2 master br0")
    field.settle("joined again")

    field.switch.run("ip link set port3 nomaster")
    assert field.stretch("ground cut off")[0] == 0
    field.switch.run("ip link set port3 master br0")
    field.settle("joined again")

    field.switch.run(f"nft '{LOSS}'")
    field.settle("5% of packets lost")

    figures = field.finish()
    assert figures["oversubscribed_slots"] == figures["violations"] == 0
