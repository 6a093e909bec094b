"""Faults among real nodes. Slots are slow and claims are counted in slots, to withstand some load."""

import os
import re
import signal

import numpy as np
import pytest

msg = pytest.importorskip("muav_mec_msgs.msg", reason="needs ROS 2 and our messages; use ./run test")

SLOT_S = 0.12
SLOW = ("--set", f"slot_s={SLOT_S}", "--seed", 1, "--json")


class Watch:
    def __init__(self, muav_mec, onlooker, *arguments):
        self._onlooker, self.outcomes = onlooker, onlooker.listen(msg.Outcome, "/outcome")
        self.commits = [onlooker.listen(msg.Offer, f"/uav_{uav}/commit") for uav in range(3)]
        self.run = muav_mec("sim", *SLOW, "--slots", 0, *arguments)
        onlooker.until(lambda: self.outcomes and all(self.commits))

    def next_slots(self, count):
        first = len(self.outcomes)
        self._onlooker.until(lambda: len(self.outcomes) >= first + count)
        return self.outcomes[first : first + count]

    def until_granted(self, uav):
        heard, slot = self.commits[uav], self.outcomes[-1].stamp.slot
        self._onlooker.until(lambda: heard[-1].stamp.slot > slot and not heard[-1].alone)

    def finish(self):
        assert set(np.diff([outcome.stamp.slot for outcome in self.outcomes])) == {1}
        self.run.process.terminate()
        figures = self.run.finish(128 + signal.SIGTERM).metrics()
        assert figures["oversubscribed_slots"] == figures["violations"] == 0
        return figures


def success(outcomes):
    return np.mean([outcome.success for outcome in outcomes])


def test_the_others_take_over_from_a_uav_that_is_frozen_or_killed_and_it_rejoins(muav_mec, onlooker):
    watch = Watch(muav_mec, onlooker)
    uav = int(np.bincount(np.array(watch.outcomes[-1].association) + 1, minlength=4)[1:].argmax())
    node = watch.run.node(f"uav_id:={uav}")

    for blow in (signal.SIGSTOP, signal.SIGKILL):
        os.kill(node, blow)
        later = watch.next_slots(16)[9:]  # At 25 Hz, 9 slots are 0.36 s.
        assert not any(uav in outcome.association for outcome in later)
        assert success(later) > 0.8
        if blow == signal.SIGSTOP:
            os.kill(node, signal.SIGCONT)
        watch.until_granted(uav)

    assert watch.finish()["missed_slots"] >= 30
    assert f"uav_{uav} was ended from outside" in watch.run.stderr


def test_the_uavs_serve_alone_while_the_server_is_dead_and_return_to_it(muav_mec, onlooker):
    watch = Watch(muav_mec, onlooker)

    os.kill(watch.run.node("ground_server"), signal.SIGKILL)
    later = watch.next_slots(16)[6:]

    assert success(later) > 0.8
    slot = later[-1].stamp.slot
    for heard in watch.commits:
        commit = next(commit for commit in reversed(heard) if commit.stamp.slot <= slot)
        assert (commit.alone, set(commit.alpha), set(commit.server_cpu_hz)) == (True, {1}, {0})
        assert sum(commit.uplink_hz) <= 6.5e6 / 3 * 1.0001
    for uav in range(3):
        watch.until_granted(uav)
    watch.finish()


def test_a_scenario_schedules_each_fault(muav_mec, tmp_path):
    def during(first, last, **fault):
        return {**fault, "from_s": (first - 0.5) * SLOT_S, "until_s": (last - 0.5) * SLOT_S}

    faults = [
        during(5, 20, kind="lose_uav", uav=1),
        during(25, 40, kind="lose_server"),
        during(45, 60, kind="partition", uav=2),
        during(65, 90, kind="packet_loss", share=0.05),
        during(90, 110, kind="bad_messages", share=0.5),
    ]
    file = tmp_path / "trace.npz"

    run = muav_mec("sim", *SLOW, "--slots", 110, "--set", f"faults={faults}", "--trace", file).finish()

    figures, trace = run.metrics(), np.load(file)
    won, association, alpha = (trace[name][0] for name in ("success", "association", "alpha"))
    assert figures["oversubscribed_slots"] == figures["violations"] == 0
    assert not (association[5:20] == 1).any()
    assert (alpha[30:40][association[30:40] >= 0] == 1).all()
    cut_off = association[50:60] == 2
    assert cut_off.any()
    assert (alpha[50:60][cut_off] == 1).all()
    assert (alpha[50:60][~cut_off] < 1).any()
    for slots in (slice(12, 20), slice(30, 40), slice(50, 60), slice(65, 90), slice(90, 110)):
        assert won[slots].mean() > 0.8, slots
    assert figures["dropped_messages"] > 10
    assert len(re.findall(r"dropped \d+ messages", run.stderr)) == 4


def test_under_leases_the_fleet_outlasts_a_killed_server_and_a_killed_uav(muav_mec, onlooker):
    leases = onlooker.listen(msg.Lease, "/uav_0/lease")
    lossy = [
        {"kind": "link_loss", "share": 0.2},
        {"kind": "link_delay", "delay_s": 0.02},
        {"kind": "bad_messages", "share": 0.1},
    ]
    watch = Watch(muav_mec, onlooker, "--scenario", "congested_field", "--set", f"faults={lossy}")
    onlooker.until(lambda: leases and leases[-1].number > 3)

    def lent_hz(uavs):
        return sum(watch.commits[uav][-1].lease_hz[0] for uav in uavs)

    server, name = watch.run.node("ground_server"), leases[-1].server
    os.kill(server, signal.SIGSTOP)
    onlooker.until(lambda: all(heard[-1].alone for heard in watch.commits))
    kept = [heard[-1] for heard in watch.commits]
    assert any(any(outcome.success) for outcome in watch.next_slots(5))
    for before, heard in zip(kept, watch.commits, strict=True):
        assert (heard[-1].lease_devices, heard[-1].lease_hz) == (before.lease_devices, before.lease_hz)
        assert not any(heard[-1].server_cpu_hz)

    os.kill(server, signal.SIGKILL)
    os.kill(watch.run.node("uav_id:=1"), signal.SIGSTOP)
    onlooker.until(lambda: leases[-1].server != name and lent_hz([0, 2]) == pytest.approx(6.5e6))

    os.kill(watch.run.node("uav_id:=1"), signal.SIGKILL)
    slot = watch.outcomes[-1].stamp.slot
    onlooker.until(lambda: watch.commits[1][-1].stamp.slot > slot and lent_hz([1]) > 0)
    watch.finish()


def test_faults_are_refused_in_lockstep(muav_mec):
    run = muav_mec("sim", "--lockstep", "--set", "faults=[{kind: lose_server}]").finish(2)

    assert "lock-step waits for every node" in run.stderr
