"""The central planner: the strongest optimiser without learning that fits in a slot."""
