"""What the simulator publishes for onlookers. Apart from the clock, what nobody hears is not sent."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Vector3
from muav_mec_msgs import msg
from nav_msgs.msg import Odometry
from rclpy.publisher import Publisher
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Header

from muav_mec.config.airframe import Airframe
from muav_mec.config.scenario import Scenario
from muav_mec.model.records import UNSERVED, Outcome, State
from muav_mec.ros.nodes.base import KEPT, BaseNode
from muav_mec.ros.nodes.fleet_tracker import FleetTracker
from muav_mec.ros.protocol import convert, topics
from muav_mec.ros.viz.attitude import attitude, to_quaternion


class Telemetry:
    def __init__(
        self, node: BaseNode[Any], scenario: Scenario, snapshot_hz: float, tracker: FleetTracker
    ) -> None:
        self._scenario, self._tracker = scenario, tracker
        uavs, namespace = range(scenario.uavs.count), node.get_namespace()
        self._map_frame = topics.map_frame(namespace)
        self._body_frames = [topics.body_frame(namespace, uav) for uav in uavs]
        self._clock = node.create_publisher(Clock, topics.CLOCK, KEPT)
        self._odometry = [
            node.create_publisher(Odometry, topics.of_uav(uav, topics.ODOMETRY), KEPT) for uav in uavs
        ]
        self._battery = [
            node.create_publisher(BatteryState, topics.of_uav(uav, topics.BATTERY), KEPT) for uav in uavs
        ]
        self._outcome = node.create_publisher(msg.Outcome, topics.OUTCOME, KEPT)
        self._metrics = node.create_publisher(msg.Metrics, topics.METRICS, KEPT)
        self._snapshot = node.create_publisher(msg.Snapshot, topics.SNAPSHOT, KEPT)
        self._snapshot_period_s, self._snapshot_due_s = 1 / snapshot_hz, 0.0
        self._clock_message = Clock()
        self._commits: dict[int, msg.Offer] = {}  # The latest of each UAV.
        self._heard: set[Publisher] = set()

    def find_subscribers(self) -> None:
        """Called now and then, as asking DDS in every slot would take longer than the physics."""
        publishers = *self._odometry, *self._battery, self._outcome, self._metrics, self._snapshot
        self._heard = {publisher for publisher in publishers if publisher.get_subscription_count()}

    def slot_opened(self, state: State) -> None:
        self._clock_message.clock = convert.to_time(state.slot * self._scenario.slot_s)
        self._clock.publish(self._clock_message)
        if not self._heard:
            return
        header = self._header(state)
        for uav, (odometry, battery) in enumerate(zip(self._odometry, self._battery, strict=True)):
            if odometry in self._heard:
                frame = self._body_frames[uav]
                odometry.publish(_odometry(header, frame, state, uav, self._scenario.uavs.airframe))
            if battery in self._heard:
                battery.publish(_battery(header, state.uav_battery_j[0, uav] / self._scenario.uavs.battery_j))

    def slot_closed(
        self,
        stamp: msg.SlotStamp,
        outcome: Outcome,
        after: State,
        commits: Mapping[int, msg.Offer],
        metrics: Callable[[], msg.Metrics],
    ) -> None:
        self._commits.update(commits)
        if not stamp.slot:  # It may have waited long for the UAVs.
            self.find_subscribers()
        if self._metrics in self._heard:
            self._metrics.publish(metrics())
        if self._outcome in self._heard:
            self._outcome.publish(convert.to_outcome(stamp, outcome))
        now_s = time.monotonic()
        is_due = now_s >= self._snapshot_due_s or after.slot == self._scenario.slots
        if is_due and self._snapshot in self._heard:
            self._snapshot_due_s = max(self._snapshot_due_s + self._snapshot_period_s, now_s)
            snapshot = msg.Snapshot(
                header=self._header(after),
                fleet=self._tracker.correct(convert.fill_beacons(msg.Beacons(stamp=stamp), after)),
                outcome=convert.to_outcome(stamp, outcome),
                metrics=metrics(),
            )
            self._tell_of_the_server(snapshot)
            self._snapshot.publish(
                convert.fill(
                    snapshot, device_position_m=after.device_position_m, uav_battery_j=after.uav_battery_j
                )
            )

    def _tell_of_the_server(self, snapshot: msg.Snapshot) -> None:
        holder = np.full(self._scenario.devices.count, UNSERVED)
        alone = [False] * self._scenario.uavs.count
        for uav, commit in self._commits.items():
            if not snapshot.fleet.silent[uav]:
                holder[list(commit.lease_devices)], alone[uav] = uav, commit.alone
        snapshot.lease_holder, snapshot.alone = holder.tolist(), alone

    def _header(self, state: State) -> Header:
        return Header(stamp=convert.to_time(state.slot * self._scenario.slot_s), frame_id=self._map_frame)


def _odometry(header: Header, frame: str, state: State, uav: int, airframe: Airframe) -> Odometry:
    velocity_mps = state.uav_velocity_mps[0, uav]
    rotation = attitude(velocity_mps, airframe)
    odometry = Odometry(header=header, child_frame_id=frame)
    odometry.pose.pose.position = convert.to_xyz(Point, state.uav_position_m[0, uav])
    odometry.pose.pose.orientation = to_quaternion(rotation)
    odometry.twist.twist.linear = convert.to_xyz(Vector3, rotation.T @ velocity_mps)  # In the child frame.
    return odometry


def _battery(header: Header, share_left: float) -> BatteryState:
    unmeasured = ("voltage", "temperature", "current", "charge", "capacity", "design_capacity")
    return BatteryState(
        header=Header(stamp=header.stamp),
        percentage=float(share_left),
        present=True,
        power_supply_status=BatteryState.POWER_SUPPLY_STATUS_DISCHARGING,
        **dict.fromkeys(unmeasured, math.nan),
    )
