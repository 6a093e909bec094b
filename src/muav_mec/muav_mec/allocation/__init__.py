"""From proposals to an action that keeps every budget: matching, sharing, admission and leases."""
