"""The system model of the paper: scenario, physics, limits, metrics and the batched simulator."""
