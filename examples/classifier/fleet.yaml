# Two UAVs that classify pictures. export.py writes the model.
format: 1
scenario: tasks.yaml
policy: heuristic
origin: {latitude_deg: -35.3646133, longitude_deg: 149.1635796, altitude_m: 584}
fence_m: [[20, 20], [280, 20], [280, 280], [20, 280]]
uavs: [{id: 0}, {id: 1}]

serving:
  gateways: ["127.0.0.1:8440", "127.0.0.1:8441"]
  broker: "127.0.0.1:8450"
  server: "127.0.0.1:8451"
  services:
    - name: classify
      model: classifier.onnx
      item_bytes: 150528  # 224 x 224 x 3
      cycles_per_bit: 200
