"""Names of topics and frames. Topics are relative to the fleet's namespace."""

TASKS = "tasks"
BEACONS = "beacons"
OUTCOME = "outcome"
METRICS = "metrics"
SNAPSHOT = "snapshot"
MARKERS = "markers"
PROGRESS = "training_progress"
DIAGNOSTICS = "/diagnostics"

# Each UAV has these in its own namespace.
CHANNEL = "channel"
ENERGY = "energy"
PROPOSAL = "proposal"
GRANT = "grant"
REPORT = "report"
LEASE = "lease"
COMMIT = "commit"
ODOMETRY = "odom"
BATTERY = "battery"
VEHICLE = "vehicle"
COMMAND = "command"  # These three are services.
STEER = "steer"
CLEAR_PEER = "clear_peer"

MAP_FRAME = "map"  # East, north, up, from the area's south-west corner.


def uav_name(uav: int) -> str:
    return f"uav_{uav}"


def of_uav(uav: int, topic: str) -> str:
    return f"{uav_name(uav)}/{topic}"


def body_frame(uav: int) -> str:
    return of_uav(uav, "base_link")
