# An invented site: three hamlets with phones and a camera each, and gauges along a river.
format: 2
slots: 1000
devices:
  layout: {kind: file, path: valley.csv, margin_m: 80}
tasks:                                  # For the cells that valley.csv leaves empty
  bits: [30e3, 110e3]
  arrival_probability: 0.8
uavs:
  count: 3
  max_devices: 15
  start_deg: [[46.1990, 7.2995, 60]]    # One launch point for all: latitude, longitude, altitude in metres
server:
  position_deg: [46.1995, 7.3005]
radio:
  path_loss: {model: al_hourani, environment: urban}
