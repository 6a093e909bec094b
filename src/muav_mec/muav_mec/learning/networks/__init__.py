"""Actors, critics, and the gradients that the model gives the critics."""
