# Five faults in turn, on the paper's scenario: ./run sim --scenario config/faults/tour.yaml
format: 1
slots: 1250
radio:
  backhaul_sharing: per_task
faults:
  - {kind: lose_uav, uav: 1, from_s: 5, until_s: 10}
  - {kind: lose_server, from_s: 15, until_s: 20}
  - {kind: partition, uav: 2, from_s: 25, until_s: 30}
  - {kind: packet_loss, share: 0.05, from_s: 35, until_s: 40}
  - {kind: bad_messages, share: 0.2, from_s: 42, until_s: 47}
