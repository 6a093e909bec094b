# What `rehearse` flies unless it is given a fleet file: the example's field, with a no-fly zone among the devices.
format: 1
scenario: field.yaml
policy: general
origin: {latitude_deg: -35.3646133, longitude_deg: 149.1635796, altitude_m: 584}
fence_m: [[20, 20], [280, 20], [280, 280], [20, 280]]
no_fly_m:
  - [[70, 175], [150, 175], [150, 225], [70, 225]]
limits: {altitude_m: [20, 80], separation_m: 10, landing_interval_s: 30}  # Its pads are 5 m apart.
uavs:  # A rehearsal gives each a simulated vehicle.
  - {id: 0, pad_altitude_m: 0}
  - {id: 1, pad_altitude_m: 0}
  - {id: 2, pad_altitude_m: 0}
