"""The markers, attitudes and RViz configuration."""

import itertools
import math

import numpy as np
import pytest
import shapely
import yaml

from muav_mec.model.scenario import load_scenario
from muav_mec.ros.bringup.viewer import RVIZ_CONFIG, fitted_config
from muav_mec.safety.braking import Margins

msg = pytest.importorskip("muav_mec_msgs.msg", reason="needs ROS 2 and our messages; use ./run test")

from rclpy.serialization import serialize_message  # noqa: E402
from visualization_msgs.msg import Marker, MarkerArray  # noqa: E402

from muav_mec.ros.viz.attitude import attitude, to_quaternion  # noqa: E402
from muav_mec.ros.viz.markers import SceneMarkers  # noqa: E402

SCENARIO = load_scenario("paper").updated({"uavs.count": 1, "devices.count": 3})


def snapshot(association=(0, 0, -1), alpha=0.5, east_m=100.0, age_s=0.0, device_east_m=10.0):
    return msg.Snapshot(
        device_position_m=[device_east_m, 20.0, 30.0, 40.0, 50.0, 60.0],
        fleet=msg.Beacons(
            position_m=[east_m, 200.0, 80.0],
            velocity_mps=[0.0] * 3,
            in_service=[True],
            age_s=[age_s],
            silent=[False],
        ),
        uav_battery_j=[50e3],
        lease_holder=[-1] * 3,
        alone=[False],
        outcome=msg.Outcome(
            association=association, alpha=[alpha] * 3, success=[True, False, False], success_rate=[1, 0.5, 0]
        ),
        metrics=msg.Metrics(success_rate=0.5, jain=0.6),
    )


def layer(markers, name):
    return [marker for marker in markers if marker.ns == name]


def points(marker):
    return [(point.x, point.y, point.z) for point in marker.points]


def test_the_picture_shows_who_is_served_and_how_well():
    markers = SceneMarkers(SCENARIO, Margins(), 10).draw(snapshot())

    (devices,), (in_time, late) = layer(markers, "devices"), layer(markers, "uplinks")
    assert points(devices) == [(10, 20, 0), (30, 40, 0), (50, 60, 0)]
    assert [colour.g > colour.r for colour in devices.colors] == [True, False, False]
    assert points(in_time) == [(10, 20, 0), (100, 200, 80)]
    assert points(late) == [(30, 40, 0), (100, 200, 80)]
    backhaul = points(layer(markers, "backhaul")[0])
    assert (backhaul[0][:2], backhaul[-1]) == ((500, 500), (100, 200, 80))
    assert layer(markers, "labels")[0].text.split() == ["uav_0", "25%"]
    assert layer(markers, "score")[0].text.split()[:4] == ["success", "50.0%", "fairness", "0.600"]
    assert all(len(marker.points) % 2 == 0 for marker in markers if marker.type == Marker.LINE_LIST)
    assert serialize_message(MarkerArray(markers=markers))


def test_ids_are_unique_and_links_that_end_are_taken_away():
    picture = SceneMarkers(SCENARIO, Margins(), 10)

    busy, idle = picture.draw(snapshot()), picture.draw(snapshot(association=(-1, -1, -1)))

    ids = [(marker.ns, marker.id) for marker in busy]
    assert len(set(ids)) == len(ids)
    assert [(marker.ns, marker.id) for marker in idle] == ids
    assert {marker.action for name in ("uplinks", "backhaul") for marker in layer(idle, name)} == {
        Marker.DELETE
    }
    assert layer(picture.draw(snapshot(alpha=1.0)), "backhaul")[0].action == Marker.DELETE


def test_a_silent_uav_is_drawn_with_its_keep_out_zone():
    (zone,) = layer(SceneMarkers(SCENARIO, Margins(), 10).draw(snapshot(age_s=1.0)), "keep_out")

    assert (zone.action, zone.pose.position.x) == (Marker.ADD, 100)
    assert zone.scale.x > 2 * SCENARIO.safety.separation_m


def test_a_trail_keeps_only_its_newest_points():
    picture = SceneMarkers(SCENARIO, Margins(), 3)

    for east_m in range(0, 500, 50):
        markers = picture.draw(snapshot(east_m=float(east_m)))

    assert {x for x, _, _ in points(layer(markers, "trails")[0])} == {350, 400, 450}


def test_only_a_device_that_moves_leaves_a_trail_and_it_ends_at_the_device():
    picture = SceneMarkers(SCENARIO, Margins(), 3)

    for east_m in (0, 50, 100, 150, 155):
        markers = picture.draw(snapshot(device_east_m=float(east_m)))

    (trail,) = layer(markers, "device_trails")
    assert points(trail) == [(east_m, 20, 0) for east_m in (50, 100, 100, 150, 150, 155)]
    assert points(layer(markers, "devices")[0])[0] == (155, 20, 0)


def test_a_concave_no_fly_zone_is_outlined_on_the_ground_and_at_the_highest_altitude():
    zone = [(600, 600), (800, 600), (700, 650), (700, 800)]
    scenario = SCENARIO.updated({"safety.no_fly_m": [zone]})

    cage, stripes = layer(SceneMarkers(scenario, Margins(), 3).draw(snapshot()), "no_fly")

    sides = [{(*zone[at - 1], up), (*zone[at], up)} for at in range(4) for up in (0, 120)]
    posts = [{(*corner, 0), (*corner, 120)} for corner in zone]
    drawn = zip(points(cage)[::2], points(cage)[1::2], strict=True)
    assert set(map(frozenset, drawn)) == set(map(frozenset, sides + posts))
    assert shapely.Polygon(zone).buffer(1e-6).contains(shapely.MultiPoint(points(stripes)))


def fleet_of_16(silent=(), alone=(), spread_m=1000.0):
    """With 500 devices, each leased to the UAV that is nearest to it."""
    generator = np.random.default_rng(0)
    uavs_m, devices_m = 500 + spread_m * (generator.random((16, 2)) - 0.5), 1000 * generator.random((500, 2))
    holder = np.linalg.norm(devices_m[:, None] - uavs_m, axis=-1).argmin(1).tolist()
    return msg.Snapshot(
        device_position_m=devices_m.ravel().tolist(),
        fleet=msg.Beacons(
            position_m=np.pad(uavs_m, ((0, 0), (0, 1)), constant_values=80).ravel().tolist(),
            velocity_mps=[0.0] * 48,
            in_service=[True] * 16,
            age_s=[0.0] * 16,
            silent=[uav in silent for uav in range(16)],
        ),
        uav_battery_j=[50e3] * 16,
        outcome=msg.Outcome(
            association=holder, alpha=[0.5] * 500, success=[True] * 500, success_rate=[1.0] * 500
        ),
        lease_holder=holder,
        alone=[uav in alone for uav in range(16)],
    )


LARGE = SCENARIO.updated({"uavs.count": 16, "devices.count": 500})


def words(markers, name):
    return [marker.text for marker in layer(markers, name) if marker.text]


def seen_from(view, points_m):
    """Where RViz's orbit camera shows the points: right and up, in half heights of its window."""
    focus_m, pitch, yaw = np.array([view["Focal Point"][axis] for axis in "XYZ"]), view["Pitch"], view["Yaw"]
    back = np.array([math.cos(yaw) * math.cos(pitch), math.sin(yaw) * math.cos(pitch), math.sin(pitch)])
    right = np.cross((0, 0, 1), back) / math.cos(pitch)
    from_eye_m = np.array(points_m) - focus_m - view["Distance"] * back
    half_m = -(from_eye_m @ back) * math.tan(math.radians(45 / 2))
    return np.stack([from_eye_m @ right, from_eye_m @ np.cross(back, right)], -1) / half_m[:, None], half_m


def position(marker):
    return marker.pose.position.x, marker.pose.position.y, marker.pose.position.z


def test_a_lease_is_a_patch_in_its_uavs_colour_around_its_devices():
    state = fleet_of_16()
    markers = SceneMarkers(LARGE, Margins(), 3).draw(state)

    edges = [marker for marker in layer(markers, "leases") if marker.type == Marker.LINE_STRIP]
    bodies = [marker for marker in layer(markers, "uavs") if marker.type == Marker.SPHERE]
    patches = np.array([shapely.Polygon(points(edge)) for edge in edges])
    colours = [[(each.color.r, each.color.g, each.color.b) for each in kind] for kind in (edges, bodies)]
    assert shapely.contains_xy(
        patches[state.lease_holder], np.reshape(state.device_position_m, (-1, 2))
    ).all()
    assert shapely.area(patches).sum() < 1.2e6
    assert colours[0] == colours[1]
    assert min(itertools.starmap(math.dist, itertools.combinations(colours[1], 2))) > 0.1


@pytest.mark.parametrize(
    ("faults", "errors", "labels", "lines"),
    [
        ({}, {}, [], []),
        ({"alone": [2]}, {}, ["2 NO SERVER"], ["uav_2 is cut off from the ground server"]),
        (
            {"alone": range(1, 16), "silent": [0]},
            {},
            ["0 SILENT", "server LOST"],
            ["no UAV hears the ground server", "uav_0 is silent"],
        ),
        ({}, {"uav_3": "fence: 2 m \N{DEGREE SIGN}out"}, ["3 ALARM"], ["uav_3: fence: 2 m ?out"]),
        (
            {"alone": [0], "silent": [1, 2, 3]},
            {},
            ["0 NO SERVER", "1 SILENT", "2 SILENT", "3 SILENT"],
            ["uav_1 is silent", "uav_2 is silent", "and 2 more"],
        ),
    ],
)
def test_trouble_is_ringed_labelled_and_named_in_the_heading(faults, errors, labels, lines):
    markers = SceneMarkers(LARGE, Margins(), 3).draw(fleet_of_16(**faults), errors)

    assert [label for label in words(markers, "labels") if " " in label] == labels
    assert words(markers, "alarms") == lines
    assert sum(bool(marker.points) for marker in layer(markers, "alarms")) == len(labels)


def test_every_label_has_the_contrast_that_wcag_asks_of_text():
    def luminance(marker):
        linear = ((np.array([marker.color.r, marker.color.g, marker.color.b]) + 0.055) / 1.055) ** 2.4
        return linear @ (0.2126, 0.7152, 0.0722) + 0.05

    markers = SceneMarkers(LARGE, Margins(), 3).draw(fleet_of_16())

    assert min(map(luminance, layer(markers, "labels"))) > 4.5 * luminance(layer(markers, "area")[0])


def test_a_uav_that_is_down_for_a_battery_says_so_and_raises_no_alarm():
    state = snapshot()
    state.uav_battery_j, state.fleet.in_service = [0.0], [False]

    markers = SceneMarkers(SCENARIO, Margins(), 3).draw(state)

    assert (words(markers, "labels"), words(markers, "alarms")) == (["uav_0 no battery", "server"], [])


@pytest.mark.parametrize("spread_m", [1000.0, 100.0, 0.0])
def test_no_label_covers_another(spread_m):
    view = fitted_config(LARGE, "")["Visualization Manager"]["Views"]["Current"]
    labels = layer(SceneMarkers(LARGE, Margins(), 3).draw(fleet_of_16([3], [4], spread_m)), "labels")

    middles, half_m = seen_from(view, [position(label) for label in labels])
    halves = [np.array([0.55 * len(each.text), 1]) * each.scale.z / 2 for each in labels] / half_m[:, None]
    boxes = shapely.box(*(middles - halves).T, *(middles + halves).T)
    assert not any(one.intersects(other) for one, other in itertools.combinations(boxes, 2))


@pytest.mark.parametrize("area_m", [300, 1000, 5000, (3000, 600), (600, 3000)])
def test_every_view_holds_the_whole_picture_and_little_else(area_m):
    scenario = load_scenario("paper", [f"area_m={np.array(area_m).tolist()}", "server.position_m=[100, 100]"])
    scenario = scenario.updated({"uavs.count": 1, "devices.count": 3})
    views = fitted_config(scenario, "")["Visualization Manager"]["Views"]
    markers = SceneMarkers(scenario, Margins(), 3).draw(snapshot())
    airspace = itertools.product(
        *((0, most_m) for most_m in (*scenario.extent_m, scenario.uavs.altitude_m[1]))
    )
    points_m = [*airspace, *(position(marker) for marker in markers if marker.text)]

    for view in (views["Current"], *views["Saved"]):
        assert 0.75 < (abs(seen_from(view, points_m)[0]) / (1.38, 1)).max() < 1


def test_a_uav_flying_north_points_north_with_its_nose_down():
    nose = attitude(np.array([0.0, 20.0, 0.0]), SCENARIO.uavs.airframe) @ [1, 0, 0]

    assert nose[:2] == pytest.approx([0, 1], abs=0.02)
    assert math.asin(-nose[2]) == pytest.approx(math.atan(3.70 / 20.0), abs=0.002)  # Drag over weight.


def test_a_quaternion_has_its_scalar_last():
    turn = to_quaternion(attitude(np.array([0.0, 1e-3, 0.0]), SCENARIO.uavs.airframe))

    assert [turn.x, turn.y, turn.z, turn.w] == pytest.approx([0, 0, 0.5**0.5, 0.5**0.5], abs=1e-6)


def test_rviz_is_set_to_our_frame_and_to_the_kept_markers_of_its_namespace():
    manager = yaml.safe_load(RVIZ_CONFIG.read_text())["Visualization Manager"]
    (topic,) = (display["Topic"] for display in manager["Displays"] if display["Enabled"])

    assert manager["Global Options"]["Fixed Frame"] == "map"
    assert (topic["Value"], topic["Durability Policy"]) == ("markers", "Transient Local")
    assert (
        fitted_config(SCENARIO, "a/b")["Visualization Manager"]["Global Options"]["Fixed Frame"] == "a/b/map"
    )
