"""A channel of your own: the log-distance model, with keys for its exponent and its loss at one metre."""

import numpy as np


def log_distance(ground_m, altitude_m, exponent=2.7, loss_at_1m_db=40.0):
    """The mean loss in decibels. Both distances are NumPy arrays of one shape."""
    return loss_at_1m_db + 10 * exponent * np.log10(np.hypot(ground_m, altitude_m))
