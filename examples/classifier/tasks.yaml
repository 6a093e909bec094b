format: 2
area_m: 300
slots: 90000
devices: {count: 12, battery_j: 1e6}
tasks:
  bits: [1204224, 1204224]  # One picture, which cannot be split.
  divisible: false
  cycles_per_bit: [200, 200]
  deadline_s: [1, 2]
  arrival_probability: 0.02
uavs: {cpu_hz: 0.5e9, battery_j: 1e9}
server: {cpu_hz: 1e9}
