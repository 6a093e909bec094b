"""Who may fly on when vehicles lose each other."""

import itertools

import numpy as np
import pytest

from muav_mec.flight.peers import Peers, Pose


def movers(uavs, links, with_source=()):
    """The UAVs that may move, 5 s after all links (sender, receiver) but these were lost."""
    fleet = [Peers(uav, uavs, range(uavs)) for uav in range(uavs)]
    everyone = list(itertools.permutations(range(uavs), 2))
    for now_s, heard in ((0, everyone), (5, links), (5.1, links)):
        poses = [Pose(np.zeros(3), np.zeros(3), hears=peers.hears(now_s)) for peers in fleet]
        for sender, receiver in heard:
            fleet[receiver].hear(sender, poses[sender], 0, now_s)
        for uav in with_source:
            fleet[uav].hear_source(None, None, np.where(np.isin(range(uavs), with_source), 0, np.inf), now_s)
    return [uav for uav in range(uavs) if not fleet[uav].why_cut_off(5.1)]


@pytest.mark.parametrize("uavs", [2, 3])
def test_whatever_links_are_lost_those_that_move_all_hear_each_other(uavs):
    def subsets(items):
        return itertools.chain(*(itertools.combinations(items, size) for size in range(len(items) + 1)))

    for links in subsets(list(itertools.permutations(range(uavs), 2))):
        for with_source in subsets(range(uavs)):
            moving = movers(uavs, links, with_source)
            assert set(itertools.permutations(moving, 2)) <= set(links), (links, with_source)


@pytest.mark.parametrize(
    ("uavs", "links", "with_source", "moving"),
    [
        pytest.param(2, [(0, 1), (1, 0)], (), [0, 1], id="no ground station is needed"),
        pytest.param(3, [(0, 1), (1, 0)], (), [0, 1], id="the larger group flies on"),
        pytest.param(2, [], (1,), [1], id="the ground station breaks a tie"),
        pytest.param(1, [], (), [0], id="a lone vehicle needs nobody"),
    ],
)
def test_who_flies_on(uavs, links, with_source, moving):
    assert movers(uavs, links, with_source) == moving


def test_a_peer_that_was_never_heard_stops_the_vehicle_until_it_is_cleared():
    peers = Peers(0, 2, [0, 1])
    assert "uav_1 has never been heard" in peers.why_cut_off(0)

    peers.clear(1)

    assert peers.why_cut_off(0) is None


@pytest.mark.parametrize(("disarmed", "silent"), [(True, []), (False, [1])])
def test_a_peer_that_falls_silent_is_forgotten_only_if_it_was_disarmed(disarmed, silent):
    peers = Peers(0, 2, [0, 1])

    peers.hear(1, Pose(np.zeros(3), np.zeros(3), disarmed, on_ground=True, hears=(True, False)), 0, 0)

    assert peers.silent(5) == silent
