"""The safety filter, which stands between every policy and every vehicle."""
