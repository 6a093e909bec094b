"""What RViz shows of a run. Sizes are in hundredths of the area's longer side, so any area reads the same."""

import math
from collections import deque

import numpy as np
from muav_mec_msgs import msg
from visualization_msgs.msg import Marker

from muav_mec.config.airspace import Corners
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.model.parameters import parameters
from muav_mec.ros.protocol import topics
from muav_mec.ros.viz.attitude import attitude
from muav_mec.ros.viz.marker_builder import MarkerBuilder
from muav_mec.safety.braking import Margins, apart_m, coasting_m

_WHITE, _GREY, _LATE = (0.95, 0.96, 0.98), (0.62, 0.67, 0.74), (1.0, 0.27, 0.23)
_GROUND, _GRID, _BACKHAUL = (0.2, 0.24, 0.31), (0.28, 0.32, 0.4), (1.0, 1.0, 1.0, 0.8)
# Reds, yellows and greens are kept for the success rates and the batteries.
_UAV_COLOURS = ((0.3, 0.7, 1.0), (0.95, 0.55, 0.95), (0.45, 0.95, 0.95), (0.66, 0.58, 1.0), (0.95, 0.8, 0.7))
_RAMP = np.array([(0.9, 0.16, 0.16), (1.0, 0.82, 0.2), (0.15, 0.85, 0.55)])  # At 0, a half and 1.

_MAST = 6.0
_TRAIL_STEP = 0.5
_DEVICE_TRAIL_STEP, _DEVICE_TRAIL_STEPS = 1.5, 12
_MOST_DEVICE_STEPS = 1000  # Of all devices together, as each point of a message takes time to make.
_MOST_POSTS = 8  # Upright edges of a no-fly zone.


def ramp(shares: Array) -> Array:
    """[share, 3] colours from red at 0 to green at 1."""
    return np.stack([np.interp(shares, (0, 0.5, 1), channel) for channel in _RAMP.T], axis=-1)


def _airframe() -> Array:
    """Segments [segment, 2, 3] of a quadcopter in its body frame: four arms and four rotors."""
    hubs = 1.3 * np.array([(1, 1, 0), (1, -1, 0), (-1, -1, 0), (-1, 1, 0)])
    angles = np.linspace(0, 2 * np.pi, 13)
    rings = hubs[:, None] + 0.95 * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=-1)
    rotors = np.stack([rings[:, :-1], rings[:, 1:]], axis=2).reshape(-1, 2, 3)
    return np.concatenate([np.stack([0 * hubs, hubs], axis=1), rotors])


def _segments(starts_m: Array, ends_m: Array) -> Array:
    return np.stack(np.broadcast_arrays(starts_m, ends_m), axis=-2)


def _outline(corners_m: Corners, up_m: float) -> Array:
    """Segments around a polygon. It is not filled, as it may be concave."""
    points_m = np.pad(np.array(corners_m, float), ((0, 0), (0, 1)), constant_values=up_m)
    return _segments(points_m, np.roll(points_m, 1, axis=0))


def _cages(scenario: Scenario) -> Array:
    """Segments that show each no-fly zone from the ground up to the highest altitude."""
    cages = [np.empty((0, 2, 3))]
    for zone_m in scenario.safety.no_fly_m:
        floor_m, roof_m = _outline(zone_m, 0), _outline(zone_m, scenario.uavs.altitude_m[1])
        posts_m = _segments(floor_m[:, 0], roof_m[:, 0])
        cages += [floor_m, roof_m, posts_m[:: math.ceil(len(zone_m) / _MOST_POSTS)]]
    return np.concatenate(cages)


class SceneMarkers:
    def __init__(
        self, scenario: Scenario, margins: Margins, trail_points: int, endless: bool = False
    ) -> None:
        self._scenario, self._margins, self._unit_m = scenario, margins, max(scenario.extent_m) / 100
        self._east, self._north = np.array(scenario.extent_m) / self._unit_m
        self._of_slots = "" if endless else f" of {scenario.slots}"
        self._airframe_m = _airframe() * self._unit_m
        self._antenna_m = np.array([*scenario.server.position_m, _MAST * self._unit_m])
        self._trails: list[deque[Array]] = [deque(maxlen=trail_points) for _ in range(scenario.uavs.count)]
        steps = min(_DEVICE_TRAIL_STEPS, trail_points, _MOST_DEVICE_STEPS // scenario.devices.count)
        self._device_trail: deque[Array] = deque(maxlen=max(steps, 1))
        self._cages_m = _cages(scenario)

    def draw(self, snapshot: msg.Snapshot) -> list[Marker]:
        """The whole picture, so that a viewer that joins late lacks nothing."""
        builder = MarkerBuilder(snapshot.header)
        devices_m = np.pad(np.reshape(snapshot.device_position_m, (-1, 2)), ((0, 0), (0, 1)))
        self._draw_area(builder)
        self._draw_server(builder)
        builder.dots("devices", devices_m, 2.0 * self._unit_m, ramp(snapshot.outcome.success_rate))
        self._draw_device_trails(builder, devices_m)
        for uav in range(len(self._trails)):
            self._draw_uav(builder, snapshot, uav, devices_m)
        self._draw_score(builder, snapshot)
        self._draw_legend(builder)
        return builder.markers

    def _at(self, east: float, north: float, up: float = 0.0) -> Array:
        return np.array([part * self._unit_m for part in (east, north, up)])

    def _draw_area(self, builder: MarkerBuilder) -> None:
        at, unit_m, east, north = self._at, self._unit_m, self._east, self._north
        builder.solid("area", Marker.CUBE, at(east / 2, north / 2, -1.3), at(east, north, 0.2), _GROUND)
        rows = [(at(0, step, -1), at(east, step, -1)) for step in np.arange(10, north - 1, 10)]
        columns = [(at(step, 0, -1), at(step, north, -1)) for step in np.arange(10, east - 1, 10)]
        builder.lines("area", rows + columns, 0.1 * unit_m, _GRID)
        builder.lines("area", _outline(self._scenario.fence_m, -unit_m), 0.3 * unit_m, _GREY)
        builder.lines("no_fly", self._cages_m, 0.3 * unit_m, (*_LATE, 0.7))
        builder.text("area", f"{north * unit_m:.0f} m", at(east + 8, north / 2), 2.6 * unit_m, _GREY)

    def _draw_device_trails(self, builder: MarkerBuilder, devices_m: Array) -> None:
        trail, step_m = self._device_trail, _DEVICE_TRAIL_STEP * self._unit_m
        if not trail or np.linalg.norm(devices_m - trail[-1], axis=1).max() > step_m:
            trail.append(devices_m)
        steps_m = _segments(np.array(trail), np.array([*trail, devices_m])[1:])
        moved = (steps_m[..., 0, :] != steps_m[..., 1, :]).any(-1)
        builder.lines("device_trails", steps_m[moved], 0.25 * self._unit_m, (*_GREY, 0.6))

    def _draw_server(self, builder: MarkerBuilder) -> None:
        at, top_m = self._at, self._antenna_m
        foot_m = top_m * (1, 1, 0)
        builder.solid("server", Marker.CUBE, foot_m, at(2.6, 2.6, 2.0), _GREY)
        builder.solid("server", Marker.CYLINDER, (foot_m + top_m) / 2, at(0.5, 0.5, _MAST), _WHITE)
        builder.solid("server", Marker.SPHERE, top_m, at(1.3, 1.3, 1.3), _WHITE)
        builder.text("server", "server", foot_m + at(0, -4.5), 2.4 * self._unit_m, _WHITE)

    def _draw_uav(self, builder: MarkerBuilder, snapshot: msg.Snapshot, uav: int, devices_m: Array) -> None:
        at, unit_m, outcome = self._at, self._unit_m, snapshot.outcome
        position_m = np.reshape(snapshot.fleet.position_m, (-1, 3))[uav]
        velocity_mps = np.reshape(snapshot.fleet.velocity_mps, (-1, 3))[uav]
        rotation = attitude(velocity_mps, self._scenario.uavs.airframe)
        serves = snapshot.fleet.in_service[uav] and not snapshot.fleet.silent[uav]
        colour = _UAV_COLOURS[uav % len(_UAV_COLOURS)] if serves else _GREY
        p = parameters(self._scenario)
        reach_m = apart_m(p, self._margins) + coasting_m(
            p, self._margins, float(np.linalg.norm(velocity_mps))
        )
        zone = builder.solid("keep_out", Marker.SPHERE, position_m, (2 * reach_m + 1e-3,) * 3, (*_LATE, 0.3))
        if snapshot.fleet.age_s[uav] <= self._margins.fresh_s:
            zone.action = Marker.DELETE
        builder.lines("uavs", position_m + self._airframe_m @ rotation.T, 0.35 * unit_m, colour)
        builder.solid("uavs", Marker.SPHERE, position_m, at(1.4, 1.4, 0.9), colour)
        builder.lines("uavs", [position_m, position_m * (1, 1, 0)], 0.12 * unit_m, _GREY)

        trail = self._trails[uav]
        if not trail or np.linalg.norm(position_m - trail[-1]) > _TRAIL_STEP * unit_m:
            trail.append(position_m)
        builder.path("trails", [*trail, position_m], 0.55 * unit_m, (*colour, 0.5))

        served, success = np.asarray(outcome.association) == uav, np.asarray(outcome.success)
        for chosen, ink in ((served & success, (*colour, 0.75)), (served & ~success, _LATE)):
            builder.lines("uplinks", _segments(devices_m[chosen], position_m), 0.17 * unit_m, ink)
        # Dashed, and only while the UAV forwards part of a task.
        forwards = (np.asarray(outcome.alpha)[served] < 1).any()
        dashes = 1 + int(np.linalg.norm(position_m - self._antenna_m) / (2.5 * unit_m))
        marks_m = np.linspace(self._antenna_m, position_m, 2 * dashes * forwards)
        builder.lines("backhaul", marks_m, 0.35 * unit_m, _BACKHAUL)

        charge = snapshot.uav_battery_j[uav] / self._scenario.uavs.battery_j
        left_m = position_m + at(-3, 2.5, 2.5)
        level_m, right_m = left_m + at(6 * charge, 0), left_m + at(6, 0)
        builder.lines("batteries", [left_m, level_m], 0.7 * unit_m, ramp(charge))
        builder.lines("batteries", [level_m, right_m], 0.7 * unit_m, _GRID)
        label = f"{topics.uav_name(uav)}  {charge:.0%}"
        builder.text("labels", label, position_m + at(0, 4.5, 4.5), 2.7 * unit_m, colour)

    def _draw_score(self, builder: MarkerBuilder, snapshot: msg.Snapshot) -> None:
        metrics, unit_m = snapshot.metrics, self._unit_m
        score = (
            f"success {metrics.success_rate:.1%}     fairness {metrics.jain:.3f}     "
            f"worst device {metrics.worst_device:.0%}"
        )
        progress = f"slot {metrics.stamp.slot + 1}{self._of_slots}, {metrics.missed_slots} missed"
        builder.text("score", score, self._at(self._east / 2, self._north + 16, 19), 5.0 * unit_m, _WHITE)
        builder.text("score", progress, self._at(self._east / 2, self._north + 11, 16), 3.2 * unit_m, _GREY)

    def _draw_legend(self, builder: MarkerBuilder) -> None:
        at, unit_m = self._at, self._unit_m
        shares = np.linspace(0, 1, 5)
        builder.dots("legend", [at(10 + 16 * share, -5) for share in shares], 1.7 * unit_m, ramp(shares))
        builder.text("legend", "device's success, 0 to 100%", at(18, -9), 1.8 * unit_m, _GREY)
        samples = (
            (48, "task in time", _UAV_COLOURS[0], 2),
            (67, "task late", _LATE, 2),
            (86, "backhaul", _BACKHAUL, 8),
        )
        for east, words, colour, ends in samples:
            builder.lines(
                "legend", np.linspace(at(east - 4, -5), at(east + 4, -5), ends), 0.3 * unit_m, colour
            )
            builder.text("legend", words, at(east, -9), 1.8 * unit_m, _GREY)
