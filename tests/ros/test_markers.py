"""The markers, attitudes and RViz configuration."""

import math

import numpy as np
import pytest
import yaml

from muav_mec.model.scenario import load_scenario
from muav_mec.ros.bringup.simulation import RVIZ_CONFIG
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
    assert {marker.ns for marker in idle if marker.action == Marker.DELETE} == {
        "uplinks",
        "backhaul",
        "keep_out",
        "no_fly",
        "device_trails",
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

    (cage,) = layer(SceneMarkers(scenario, Margins(), 3).draw(snapshot()), "no_fly")

    sides = [{(*zone[at - 1], up), (*zone[at], up)} for at in range(4) for up in (0, 120)]
    posts = [{(*corner, 0), (*corner, 120)} for corner in zone]
    drawn = zip(points(cage)[::2], points(cage)[1::2], strict=True)
    assert set(map(frozenset, drawn)) == set(map(frozenset, sides + posts))


def test_a_uav_flying_north_points_north_with_its_nose_down():
    nose = attitude(np.array([0.0, 20.0, 0.0])) @ [1, 0, 0]

    assert nose[:2] == pytest.approx([0, 1], abs=0.02)
    assert math.asin(-nose[2]) == pytest.approx(math.atan(3.70 / 20.0), abs=0.002)  # Drag over weight.


def test_a_quaternion_has_its_scalar_last():
    turn = to_quaternion(attitude(np.array([0.0, 1e-3, 0.0])))

    assert [turn.x, turn.y, turn.z, turn.w] == pytest.approx([0, 0, 0.5**0.5, 0.5**0.5], abs=1e-6)


def test_rviz_is_set_to_our_frame_and_to_the_kept_markers_of_its_namespace():
    manager = yaml.safe_load(RVIZ_CONFIG.read_text())["Visualization Manager"]
    (topic,) = (display["Topic"] for display in manager["Displays"] if display["Enabled"])

    assert manager["Global Options"]["Fixed Frame"] == "map"
    assert (topic["Value"], topic["Durability Policy"]) == ("markers", "Transient Local")
