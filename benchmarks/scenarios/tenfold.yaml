# `paper` with ten times the devices, UAVs, spectrum, server CPU and area.
format: 1
area_m: 3162
devices: {count: 200}
uavs: {count: 30}
server: {position_m: [1581, 1581], cpu_hz: 200e9}
radio: {uplink_hz: 65e6, backhaul_hz: 65e6, backhaul_sharing: per_task}
