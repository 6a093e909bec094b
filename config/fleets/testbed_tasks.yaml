# Batches of 1 to 20 recordings, and CPUs that together are a part of one real core.
format: 2
area_m: 300
slots: 90000
slot_s: 0.04
decision_delay_s: 0.005  # From a slot's start until the gateway has the grant.
control: {link_delay_s: 0.001}
devices: {count: 24, battery_j: 1e6}
tasks:
  bits: [8192, 163840]
  cycles_per_bit: [500, 500]
  deadline_s: [0.3, 0.7]
  arrival_probability: 0.06  # About the CPUs' capacity. `--load` scales it.
uavs: {cpu_hz: 0.25e9, max_devices: 20, battery_j: 1e9}
server: {cpu_hz: 0.75e9}
radio: {rician_db: 200, estimate_error_db: 0}  # Loopback does not fade.
