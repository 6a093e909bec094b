# What `testbed` serves unless it is given a fleet file. With your own addresses, it is a start for the field.
format: 1
scenario: testbed_tasks.yaml
policy: heuristic
origin: {latitude_deg: -35.3646133, longitude_deg: 149.1635796, altitude_m: 584}
fence_m: [[20, 20], [280, 20], [280, 280], [20, 280]]
limits: {altitude_m: [20, 80], separation_m: 10}
uavs: [{id: 0}, {id: 1}, {id: 2}]

serving:
  keys: serving_keys  # The folder that `keys` makes, beside this file.
  gateways: ["127.0.0.1:8440", "127.0.0.1:8441", "127.0.0.1:8442"]  # Where devices reach each UAV.
  broker: "127.0.0.1:8450"  # These two are on the ground station.
  server: "127.0.0.1:8451"
  services:
    - name: tones
      function: muav_mec.serving.tones:tones
      item_bytes: 1024  # 512 samples.
      cycles_per_bit: 500  # At least what `check` measures.
