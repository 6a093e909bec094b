"""What RViz shows of a run. Sizes are in hundredths of the area's longer side, so any area reads the same."""

import math
from collections import deque
from collections.abc import Mapping

import numpy as np
import shapely
from muav_mec_msgs import msg
from visualization_msgs.msg import Marker

from muav_mec.config.airspace import Corners
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.model.parameters import parameters
from muav_mec.ros.protocol import topics
from muav_mec.ros.viz import captions
from muav_mec.ros.viz.attitude import attitude
from muav_mec.ros.viz.labels import LETTER_WIDTH, LabelPlacer
from muav_mec.ros.viz.layout import Layout, view_axes
from muav_mec.ros.viz.marker_builder import Colour, MarkerBuilder
from muav_mec.ros.viz.palette import AMBER, GREY, GRID, GROUND, RED, WHITE, paler, ramp, uav_colours
from muav_mec.ros.viz.trouble import SERVER, Trouble, troubles
from muav_mec.safety.braking import Margins, apart_m, coasting_m

_MAST = 6.0
_TRAIL_STEP = 0.5
_DEVICE_TRAIL_STEP, _DEVICE_TRAIL_STEPS = 1.5, 12
_MOST_DEVICE_STEPS = 1000  # Of all devices together, as each point of a message takes time to make.
_MOST_POSTS = 8  # Upright edges of a no-fly zone.
_FEW_UAVS, _FEW_DEVICES = 6, 50  # With more, each is drawn smaller.
_LABEL_SHARE = 0.02  # Of the camera's distance, which is longer where the airspace is tall.


def _circle(points: int) -> Array:
    """[point, 2], ending where it starts."""
    angles = np.linspace(0, 2 * np.pi, points + 1)
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def _airframe() -> Array:
    """Segments [segment, 2, 3] of a quadcopter in its body frame: four arms and four rotors."""
    hubs = 1.3 * np.array([(1, 1, 0), (1, -1, 0), (-1, -1, 0), (-1, 1, 0)])
    rings = hubs[:, None] + 0.95 * np.pad(_circle(10), ((0, 0), (0, 1)))
    rotors = np.stack([rings[:, :-1], rings[:, 1:]], axis=2).reshape(-1, 2, 3)
    return np.concatenate([np.stack([0 * hubs, hubs], axis=1), rotors])


def _segments(starts_m: Array, ends_m: Array) -> Array:
    return np.stack(np.broadcast_arrays(starts_m, ends_m), axis=-2)


def _outline(corners_m: Corners, up_m: float) -> Array:
    """Segments around a polygon."""
    points_m = np.pad(np.array(corners_m, float), ((0, 0), (0, 1)), constant_values=up_m)
    return _segments(points_m, np.roll(points_m, 1, axis=0))


def _hatching(scenario: Scenario, step_m: float) -> Array:
    """Segments that stripe the no-fly zones on the ground, whatever their shapes."""
    side_m = max(scenario.extent_m)
    stripes = [((east_m, 0), (east_m + side_m, side_m)) for east_m in np.arange(-side_m, side_m, step_m)]
    zones = shapely.union_all([shapely.Polygon(zone_m) for zone_m in scenario.safety.no_fly_m])
    parts = shapely.get_parts(shapely.MultiLineString(stripes).intersection(zones))
    ends_m = [(part.coords[0], part.coords[-1]) for part in parts if part.length]
    return np.pad(np.reshape(ends_m, (-1, 2, 2)), ((0, 0), (0, 0), (0, 1)))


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
        self._scenario, self._margins, self._layout = scenario, margins, Layout(scenario)
        self._unit_m, self._at = self._layout.unit_m, self._layout.at
        self._slots = None if endless else scenario.slots
        self._uav_m = self._unit_m * min(1, _FEW_UAVS / scenario.uavs.count) ** 0.4
        self._device_m = self._unit_m * min(1, _FEW_DEVICES / scenario.devices.count) ** 0.35
        self._airframe_m, self._colours = _airframe() * self._uav_m, uav_colours(scenario.uavs.count)
        camera = self._layout.camera()
        self._placer, self._label_m = LabelPlacer(camera, 2.4 * self._uav_m), _LABEL_SHARE * camera.distance_m
        self._antenna_m = np.array([*scenario.server.position_m, _MAST * self._unit_m])
        self._trails: list[deque[Array]] = [deque(maxlen=trail_points) for _ in range(scenario.uavs.count)]
        steps = min(_DEVICE_TRAIL_STEPS, trail_points, _MOST_DEVICE_STEPS // scenario.devices.count)
        self._device_trail: deque[Array] = deque(maxlen=max(steps, 1))
        self._cages_m, self._hatching_m = _cages(scenario), _hatching(scenario, 1.6 * self._unit_m)

    def draw(self, snapshot: msg.Snapshot, errors: Mapping[str, str] | None = None) -> list[Marker]:
        """The whole picture, so that a viewer that joins late lacks nothing. `errors` are by node."""
        builder, found = MarkerBuilder(snapshot.header), troubles(snapshot, errors or {})
        devices_m = np.pad(np.reshape(snapshot.device_position_m, (-1, 2)), ((0, 0), (0, 1)))
        holder = np.asarray(snapshot.lease_holder)
        self._draw_area(builder)
        self._draw_server(builder, found.get(SERVER))
        builder.dots("devices", devices_m, 2.0 * self._device_m, ramp(snapshot.outcome.success_rate))
        self._draw_device_trails(builder, devices_m)
        for uav in range(len(self._trails)):
            self._draw_lease(builder, uav, devices_m[holder == uav])
            self._draw_uav(builder, snapshot, uav, devices_m)
        self._draw_labels(builder, snapshot, found)
        captions.draw_score(builder, self._layout, snapshot.metrics, self._slots)
        captions.draw_alarms(builder, self._layout, list(found.values()))
        captions.draw_legend(builder, self._layout, self._colours[0], bool((holder >= 0).any()))
        return builder.markers

    def _draw_area(self, builder: MarkerBuilder) -> None:
        at, unit_m, east, north = self._at, self._unit_m, self._layout.east, self._layout.north
        builder.solid("area", Marker.CUBE, at(east / 2, north / 2, -1.3), at(east, north, 0.2), GROUND)
        rows = [(at(0, step, -1), at(east, step, -1)) for step in np.arange(10, north - 1, 10)]
        columns = [(at(step, 0, -1), at(step, north, -1)) for step in np.arange(10, east - 1, 10)]
        builder.lines("area", rows + columns, 0.1 * unit_m, GRID)
        builder.lines("area", _outline(self._scenario.fence_m, -unit_m), 0.3 * unit_m, GREY)
        builder.lines("no_fly", self._cages_m, 0.3 * unit_m, (*RED, 0.7))
        builder.lines("no_fly", self._hatching_m, 0.3 * unit_m, (*RED, 0.5))
        builder.text("area", f"{north * unit_m:.0f} m", at(east + 7, north / 2), 2.4 * unit_m, GREY)

    def _draw_lease(self, builder: MarkerBuilder, uav: int, devices_m: Array) -> None:
        """A patch of the UAV's colour around the devices that it holds."""
        patch = shapely.MultiPoint(devices_m[:, :2]).convex_hull.buffer(1.8 * self._device_m, quad_segs=3)
        up_m = (0.5 * uav / len(self._trails) - 0.8) * self._unit_m  # Patches at one height would shimmer.
        edge_m = np.pad(shapely.get_coordinates(patch), ((0, 0), (0, 1)), constant_values=up_m)
        fan_m = np.stack(np.broadcast_arrays(edge_m[:1], edge_m[1:-2], edge_m[2:-1]), axis=1)
        builder.triangles("leases", fan_m[:, ::-1], (*self._colours[uav], 0.16))
        builder.path("leases", edge_m, 0.2 * self._unit_m, (*self._colours[uav], 0.7))

    def _draw_device_trails(self, builder: MarkerBuilder, devices_m: Array) -> None:
        trail, step_m = self._device_trail, _DEVICE_TRAIL_STEP * self._unit_m
        if not trail or np.linalg.norm(devices_m - trail[-1], axis=1).max() > step_m:
            trail.append(devices_m)
        steps_m = _segments(np.array(trail), np.array([*trail, devices_m])[1:])
        moved = (steps_m[..., 0, :] != steps_m[..., 1, :]).any(-1)
        builder.lines("device_trails", steps_m[moved], 0.25 * self._unit_m, (*GREY, 0.6))

    def _draw_server(self, builder: MarkerBuilder, trouble: Trouble | None) -> None:
        at, top_m, colour = self._at, self._antenna_m, RED if trouble else WHITE
        foot_m = top_m * (1, 1, 0)
        builder.solid("server", Marker.CUBE, foot_m, at(2.6, 2.6, 2.0), RED if trouble else GREY)
        builder.solid("server", Marker.CYLINDER, (foot_m + top_m) / 2, at(0.5, 0.5, _MAST), colour)
        builder.solid("server", Marker.SPHERE, top_m, at(1.3, 1.3, 1.3), colour)

    def _colour(self, snapshot: msg.Snapshot, uav: int) -> Colour:
        return (
            self._colours[uav] if snapshot.fleet.in_service[uav] and not snapshot.fleet.silent[uav] else GREY
        )

    def _draw_uav(self, builder: MarkerBuilder, snapshot: msg.Snapshot, uav: int, devices_m: Array) -> None:
        uav_m, outcome, colour = self._uav_m, snapshot.outcome, self._colour(snapshot, uav)
        position_m = np.reshape(snapshot.fleet.position_m, (-1, 3))[uav]
        velocity_mps = np.reshape(snapshot.fleet.velocity_mps, (-1, 3))[uav]
        rotation = attitude(velocity_mps, self._scenario.uavs.airframe)
        p = parameters(self._scenario)
        reach_m = apart_m(p, self._margins) + coasting_m(
            p, self._margins, float(np.linalg.norm(velocity_mps))
        )
        zone = builder.solid("keep_out", Marker.SPHERE, position_m, (2 * reach_m + 1e-3,) * 3, (*RED, 0.3))
        if snapshot.fleet.age_s[uav] <= self._margins.fresh_s:
            zone.action = Marker.DELETE
        builder.lines("uavs", position_m + self._airframe_m @ rotation.T, 0.35 * uav_m, colour)
        builder.solid("uavs", Marker.SPHERE, position_m, np.multiply((1.4, 1.4, 0.9), uav_m), colour)
        builder.lines("uavs", [position_m, position_m * (1, 1, 0)], 0.12 * uav_m, GREY)

        trail = self._trails[uav]
        if not trail or np.linalg.norm(position_m - trail[-1]) > _TRAIL_STEP * self._unit_m:
            trail.append(position_m)
        builder.path("trails", [*trail, position_m], 0.55 * uav_m, (*colour, 0.5))

        served, success = np.asarray(outcome.association) == uav, np.asarray(outcome.success)
        for chosen, ink in ((served & success, (*colour, 0.75)), (served & ~success, RED)):
            builder.lines("uplinks", _segments(devices_m[chosen], position_m), 0.17 * self._device_m, ink)
        # Dashed, and only while the UAV forwards part of a task to a server that it hears.
        forwards = (np.asarray(outcome.alpha)[served] < 1).any() and not snapshot.alone[uav]
        dashes = 1 + int(np.linalg.norm(position_m - self._antenna_m) / (2.5 * self._unit_m))
        marks_m = np.linspace(self._antenna_m, position_m, 2 * dashes * forwards)
        builder.lines("backhaul", marks_m, 0.3 * uav_m**2 / self._unit_m, (*WHITE, 0.7))

    def _draw_labels(self, builder: MarkerBuilder, snapshot: msg.Snapshot, found: dict[str, Trouble]) -> None:
        """A label for each UAV, with a bar for its battery, and one for the server. A ring marks trouble."""
        uavs, (right, up, _) = range(len(self._trails)), view_axes()
        charges = np.divide(snapshot.uav_battery_j, self._scenario.uavs.battery_j)
        names = [f"{topics.uav_name(k)} {charges[k]:.0%}" if len(uavs) <= _FEW_UAVS else str(k) for k in uavs]
        for uav in np.flatnonzero(charges == 0):  # Also how a mission marks one that is down for a swap.
            names[uav] = f"{names[uav].removesuffix(' 0%')} no battery"
        ills = [found.get(node) for node in (*map(topics.uav_name, uavs), SERVER)]
        words = [
            f"{name} {ill.word}" if ill else name for name, ill in zip([*names, "server"], ills, strict=True)
        ]
        colours = [*(paler(self._colour(snapshot, uav)) for uav in uavs), WHITE]
        named_m = np.vstack([np.reshape(snapshot.fleet.position_m, (-1, 3)), self._antenna_m])
        height_m = self._label_m
        sizes_m = height_m * np.array([(max(LETTER_WIDTH * len(each), 1.6), 1.6) for each in words])
        for label, middle_m in enumerate(self._placer.place(named_m, sizes_m)):
            ill, at_m = ills[label], named_m[label]
            colour = (RED if ill.is_grave else AMBER) if ill else colours[label]
            builder.text("labels", words[label], middle_m + 0.2 * height_m * up, height_m, colour)
            foot_m = middle_m - 0.55 * height_m * up
            builder.lines("leaders", [at_m, foot_m], 0.1 * self._unit_m, (*colour, 0.6))
            ring_m = at_m + 4 * self._uav_m * _circle(24) @ np.array([right, up])
            builder.path("alarms", ring_m if ill else [], 0.5 * self._unit_m, colour)
            if label in uavs:
                bar_m = 1.4 * height_m * right
                ends_m = foot_m + np.outer((-0.5, charges[label] - 0.5, 0.5), bar_m)
                builder.lines("batteries", ends_m[:2], 0.5 * self._unit_m, ramp(charges[label]))
                builder.lines("batteries", ends_m[1:], 0.5 * self._unit_m, GRID)
