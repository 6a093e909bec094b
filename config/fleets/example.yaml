# A fleet of three over a 300 m field. Every computer of a flight needs the same copy.
format: 1
scenario: field.yaml  # A built-in name, or a file beside this one.
policy: general  # A shipped model's name, or an ONNX file beside this one.
ros_domain_id: 42

# The south-west corner of the scenario's area, and the ground's height above sea level.
# This one puts the home of ArduPilot's simulator in the middle of the field.
origin: {latitude_deg: -35.3646133, longitude_deg: 149.1635796, altitude_m: 584}

# A polygon, in metres east and north of the origin; or fence_deg, with [latitude, longitude].
fence_m: [[20, 20], [280, 20], [280, 280], [20, 280]]
no_fly_m: []  # Polygons likewise; or no_fly_deg. `plan: site.plan` reads all of this from QGroundControl's file.

limits:
  speed_mps: 10
  climb_mps: 1.5
  acceleration_mps2: 2  # Braking that every vehicle is sure to manage.
  altitude_m: [20, 80]
  separation_m: 10
  battery_reserve: 0.25  # Share with which a UAV is back over its home.
  position_error_m: 2
  setpoint_timeout_s: 1  # After which the autopilot stops by itself; `check` reads it back.

uavs:
  - id: 0
    autopilot: {kind: ardupilot, link: "tcp:127.0.0.1:5762", system_id: 1}
    # On a vehicle: {kind: ardupilot, link: "/dev/ttyAMA0,921600", system_id: 1, signing_key_file: uav_0.key}
    pad_altitude_m: 0  # Of its take-off place, above the origin.
  - id: 1  # With no autopilot, the simulator flies it.
  - id: 2
