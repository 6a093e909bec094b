# No model, setting or speed-up was chosen on this: a strip of town with clustered, often idle devices.
format: 1
area_m: [1400, 500]
devices:
  count: 57
  layout: {kind: clusters, clusters: 4, spread_m: 60}
tasks: {arrival_probability: 0.6}
uavs: {count: 5, max_devices: 13, acceleration_mps2: 3}
server: {position_m: [100, 250], cpu_hz: 30e9}
radio:
  uplink_hz: 12e6
  path_loss: {model: al_hourani, environment: urban}
safety: {separation_m: 25}
