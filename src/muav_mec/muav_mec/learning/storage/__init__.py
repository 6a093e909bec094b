"""Replay and checkpoints."""
