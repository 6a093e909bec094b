# Small device batteries under a heavy load: at full power they are empty by mid-episode, so power must be saved.
format: 1
area_m: 1000
slots: 500
slot_s: 0.04
devices:
  count: 20
  layout: {kind: uniform}
  power_w: [0.01, 0.1]
  battery_j: 0.2
tasks:
  bits: [20e3, 100e3]
  cycles_per_bit: [300, 700]
  deadline_s: [0.020, 0.040]
uavs:
  count: 3
  max_devices: 10
  altitude_m: [50, 120]
  speed_mps: 20
  climb_mps: 5
  cpu_hz: 5e9
  capacitance: 1e-28
  power_w: 1
  battery_j: 200e3
server:
  position_m: [500, 500]
  cpu_hz: 20e9
radio:
  uplink_hz: 6.5e6
  backhaul_hz: 6.5e6
  backhaul_sharing: per_task
  noise_dbm_per_hz: -174
  rician_db: 10
  path_loss: {model: altitude_exponent, gain_at_1m_db: -40, p1: 2.5, p2: 0.05}
reward:
  latency: 1
  fairness: 10
  out_of_area: 5
