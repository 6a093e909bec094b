"""What a real fleet needs of the controller, on vehicles that lag, with the fleet file's defaults."""

import math

import numpy as np
import pytest
from safety.hostile import least_distance_m, scenario

from muav_mec.config.fleet_file import Limits
from muav_mec.safety.braking import in_flight
from muav_mec.safety.controller import SafetyController
from muav_mec.safety.homing import Phase

TICK_S, LAG_S, ACCELERATION_MPS2 = 0.1, 0.4, 2.5
FENCE = [[20, 20], [280, 20], [280, 280], [20, 280]]
ZONE = [[100, 155], [200, 155], [200, 200], [100, 200]]


class Fleet:
    """`pilots` has the velocity of each piloted vehicle, and `goals_m` where a policy wants a steered one."""

    def __init__(self, *start_m, homes_m=None, zones=(), band_m=(20, 80), slot_s=TICK_S):
        rules = scenario(
            slot_s=slot_s,
            uavs__count=len(start_m),
            uavs__speed_mps=10,
            uavs__climb_mps=1.5,
            uavs__acceleration_mps2=2,
            uavs__altitude_m=band_m,
            safety__fence_m=FENCE,
            safety__no_fly_m=zones,
        )
        self.position_m, self.velocity_mps = np.array(start_m, float), np.zeros((len(start_m), 3))
        self.controllers = [
            SafetyController(rules, in_flight(Limits()), uav, np.array(home_m, float))
            for uav, home_m in enumerate(homes_m or start_m)
        ]
        self.goals_m, self.doubts_m = self.position_m.copy(), np.zeros(len(start_m))
        self.pilots, self.landed, self.sends_claims, self.drift_mps = {}, set(), True, np.zeros(3)
        self.now_s, self.track_m, self.commands_mps = 0.0, [], []

    def fly(self, seconds):
        for _ in range(round(seconds / TICK_S)):
            self.now_s += TICK_S
            command_mps = np.array([self._command_mps(uav) for uav in range(len(self.position_m))])
            change_mps = (command_mps + self.drift_mps - self.velocity_mps) * TICK_S / LAG_S
            size_mps = np.linalg.norm(change_mps, axis=1, keepdims=True) + 1e-12
            self.velocity_mps += change_mps * np.minimum(1, ACCELERATION_MPS2 * TICK_S / size_mps)
            self.position_m += self.velocity_mps * TICK_S
            self.track_m.append(self.position_m.copy())
            self.commands_mps.append(command_mps)
        return np.array(self.track_m)

    def _command_mps(self, uav):
        controller = self.controllers[uav]
        if controller.phase is Phase.AT_HOME:
            self.pilots[uav] = (0, 0, -1.0 * (self.position_m[uav, 2] > 0))
        if uav in self.pilots:
            return self.pilots[uav]
        age_s = np.full(len(self.position_m), TICK_S)
        late_m = self.position_m - TICK_S * self.velocity_mps
        controller.peers.hear(late_m[None], self.velocity_mps[None], age_s, self.now_s)
        for peer, other in enumerate(self.controllers):
            claim_m = other.claim_m if self.sends_claims and peer not in self.pilots else None
            controller.peers.tell(peer, peer in self.pilots, self.doubts_m[peer], claim_m)
            if self.position_m[peer, 2] <= 0 and peer in self.pilots:
                controller.peers.clear(peer)
        return controller.command_mps(0.3 * (self.goals_m[uav] - self.position_m[uav]), 1e9, self.now_s)


@pytest.mark.parametrize("speed_mps", [2.5, 5, 10])
@pytest.mark.parametrize(
    ("north_m", "zones"), [(150, ()), (276, ()), (150, [ZONE])], ids=["open air", "fence", "zone"]
)
def test_a_hovering_uav_gets_out_of_a_pilots_way_and_then_returns(speed_mps, north_m, zones):
    fleet = Fleet((150, north_m, 23), (120 - 10 * speed_mps, north_m - 1, 23), zones=zones)
    fleet.pilots[1] = fleet.velocity_mps[1] = (speed_mps, 0, 0)
    track_m = fleet.fly(28 + 50 / speed_mps)
    assert least_distance_m(track_m) > 14  # The separation, and the position error of each.
    assert track_m[:, 0, 1].max() < (155 if zones else 280)
    assert track_m[-1, 0] == pytest.approx((150, north_m, 23), abs=1)


def test_a_pilot_who_comes_too_fast_to_dodge_is_dodged_as_far_as_the_acceleration_allows():
    fleet = Fleet((150, 150, 40), (120, 150, 40))
    fleet.pilots[1] = fleet.velocity_mps[1] = (10, 0, 0)
    fleet.fly(1)
    assert fleet.controllers[0].giving_way_to == 1
    assert least_distance_m(fleet.fly(8)) > 0.5 * 2 * 3**2


def test_a_uav_does_not_fly_into_the_course_of_a_pilot():
    fleet = Fleet((150, 80, 40), (70, 150, 40))
    fleet.pilots[1] = fleet.velocity_mps[1] = (8, 0, 0)
    fleet.goals_m[0] = 150, 220, 40
    track_m = fleet.fly(45)
    assert least_distance_m(track_m) > 14
    assert track_m[-1, 0] == pytest.approx(fleet.goals_m[0], abs=1)


def test_a_pilot_who_passes_well_clear_changes_nothing():
    fleet = Fleet((150, 150, 40), (100, 180, 40))
    fleet.pilots[1] = fleet.velocity_mps[1] = (5, 0, 0)
    assert (fleet.fly(20)[:, 0] == (150, 150, 40)).all()


@pytest.mark.parametrize(
    ("start_m", "zones", "outward"),
    [((283, 150, 40), (), (1, 0, 0)), ((150, 158, 40), [ZONE], (0, 1, 0)), ((150, 150, 83), (), (0, 0, 1))],
    ids=["fence", "zone", "ceiling"],
)
def test_a_uav_that_drifts_on_beyond_a_wall_is_told_to_come_back_at_once(start_m, zones, outward):
    """A vehicle that is told zero need not stand still, so zero would leave it outside."""
    fleet, outward = Fleet(start_m, homes_m=[(50, 50)], zones=zones), np.array(outward)
    fleet.goals_m[0] += 10 * outward
    fleet.drift_mps, fleet.velocity_mps[0] = 0.3 * outward, outward
    beyond_m = 3 + (fleet.fly(20)[:, 0] - start_m) @ outward
    assert (np.array(fleet.commands_mps)[beyond_m > 0, 0] @ outward < -1).all()
    assert beyond_m[50:].max() < 0


@pytest.mark.parametrize("doubter", [0, 1])
def test_a_doubtful_position_widens_the_separation_for_as_long_as_it_lasts(doubter):
    fleet = Fleet((140, 150, 23), (160, 150, 23), band_m=(20, 26))
    fleet.doubts_m[doubter] = 18
    track_m = fleet.fly(20)
    assert least_distance_m(track_m[50:]) > 10 + 18
    assert least_distance_m(track_m[-1]) > 14 + 18
    fleet.doubts_m[doubter] = 0
    assert least_distance_m(fleet.fly(20)[-1]) == pytest.approx(20, abs=0.2)


def test_a_doubtful_position_keeps_a_uav_further_from_the_fence_but_not_from_its_pad():
    fleet = Fleet((260, 150, 23), homes_m=[(275, 150)])
    fleet.goals_m[0, 0], fleet.doubts_m[0] = 400, 18
    assert fleet.fly(20)[:, 0, 0].max() <= 280 - 2 - 18
    fleet.controllers[0].go_home()
    assert fleet.fly(60)[-1, 0] == pytest.approx((275, 150, 0), abs=1)


@pytest.mark.parametrize("doubt_m", [math.nan, math.inf])
def test_a_doubt_that_is_no_number_counts_as_large(doubt_m):
    fleet = Fleet((140, 150, 40), (160, 150, 40))
    fleet.doubts_m[1] = doubt_m
    assert least_distance_m(fleet.fly(10)[-1]) > 40


@pytest.mark.parametrize("zones", [(), [ZONE]])
def test_a_uav_below_the_band_climbs_into_it_before_it_moves_sideways(zones):
    fleet = Fleet((150, 100, 5.7), zones=zones)
    fleet.goals_m[0] = 250, 100, 10
    track_m = fleet.fly(40)[:, 0]
    assert (track_m[track_m[:, 2] < 19.9, :2] == (150, 100)).all()
    assert track_m[-1] == pytest.approx((250, 100, 23), abs=1)


def test_a_uav_that_hovers_over_a_climbing_one_makes_room():
    fleet = Fleet((150, 150, 3), (153, 150, 23))
    track_m = fleet.fly(30)
    assert track_m[:, 0, 2].max() > 20
    assert (track_m[track_m[:, 0, 2] < 19.9, 0, :2] == 150).all()
    assert least_distance_m(track_m) > 14


@pytest.mark.parametrize(("altitude_m", "north_m"), [(23, 150), (39, 150), (23, 276)])
def test_a_uav_over_the_next_pad_makes_room_for_one_that_comes_home(altitude_m, north_m):
    pads_m = [(150, north_m - 5), (150, north_m)]
    fleet = Fleet((60, 150, 30), (150, north_m, altitude_m), homes_m=pads_m)
    fleet.controllers[0].go_home()
    longest_s = 0
    for _ in range(90):
        track_m = fleet.fly(1)
        longest_s = max(longest_s, fleet.controllers[0].blocked_s(fleet.now_s))
    assert track_m[-1, 0] == pytest.approx((*pads_m[0], 0), abs=1)
    assert track_m[-1, 1] == pytest.approx((150, north_m, altitude_m), abs=1)
    assert least_distance_m(track_m) > 14
    assert longest_s < 5


@pytest.mark.parametrize("band_m", [(20, 80), (20, 26)])
def test_three_that_come_home_at_once_to_neighbouring_pads_all_land(band_m):
    pads_m = [(145, 150), (150, 150), (155, 150)]
    fleet = Fleet((220, 150, 23), (150, 220, 23), (80, 150, 23), homes_m=pads_m, band_m=band_m)
    for controller in fleet.controllers:
        controller.go_home()
    track_m = fleet.fly(140)
    assert track_m[-1] == pytest.approx(np.pad(pads_m, ((0, 0), (0, 1))), abs=5)
    assert least_distance_m(track_m[(track_m[..., 2] > 0).all(1)]) > 10


def test_a_return_that_a_peer_blocks_is_known_to_be_blocked():
    fleet = Fleet((120, 150, 39), (150, 150, 23), homes_m=[(150, 150), (155, 150)])
    fleet.pilots[1], returning = (0, 0, 0), fleet.controllers[0]
    fleet.fly(5)
    assert returning.blocked_s(fleet.now_s) == 0
    returning.go_home()
    fleet.fly(60)
    assert returning.blocked_s(fleet.now_s) > 30
    fleet.pilots[1] = (5, 0, 0)
    fleet.fly(10)
    assert returning.blocked_s(fleet.now_s) < 2


def test_a_hold_neither_returns_nor_detours_and_the_return_goes_on_after_it():
    fleet = Fleet((150, 152, 39), homes_m=[(150, 250)], zones=[ZONE])
    (controller,) = fleet.controllers
    controller.go_home()
    fleet.fly(0.3)
    assert controller.claim_m.tolist() == [150, 250]
    assert controller.safe_mps(np.array([0.5, 3, 0]), fleet.now_s) == pytest.approx((0.5, 0, 0), abs=0.02)
    assert (controller.phase, controller.claim_m) == (Phase.TO_HOME, None)
    assert controller.blocked_s(fleet.now_s + 60) == 0


def test_the_nearest_peer_is_among_those_heard_and_not_cleared():
    controller = Fleet(*[(50, 50, 30)] * 4).controllers[0]
    assert controller.nearest_peer(0.0) is None
    position_m = np.array([[[3, 0, 4], [3, 30, 44], [6, 4, 4], [0, 0, 0]]], float)
    controller.peers.hear(position_m, 0 * position_m, np.array([0, 0, 5, np.inf]), 0.0)
    assert controller.nearest_peer(0.0) == (2, 5)
    controller.peers.clear(2)
    assert controller.nearest_peer(0.0) == (1, 50)
    controller.peers.clear(1)
    assert controller.nearest_peer(0.0) is None
