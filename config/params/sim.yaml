# Node settings for a simulation and for a ground station. Keys left out of a copy keep these values.
# The scenario, the policy and the seed must be the same in every node, so they are launch arguments.

/**/simulator:
  ros__parameters:
    patience_s: 60.0  # The run fails if the first slot, or one in lock-step, takes longer than this.
    discovery_s: 3.4  # Time before slot 0 in which to find the subscribers that started first.
    snapshot_hz: 10.0  # Pictures drawn in a second of wall time.
    window_slots: 500  # With no last slot, success rates cover so many of the latest.

/**/ground_server:
  ros__parameters:
    proposal_wait: 0.6  # Share of a real-time slot after which the UAVs heard so far get their grants.

/**/visualizer:
  ros__parameters:
    trail_points: 200  # Length of a trail; its points lie 1/200 of the area's side apart.
