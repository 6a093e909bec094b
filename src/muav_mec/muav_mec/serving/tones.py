"""The service that ships: the strongest tones in a recording of vibration or sound, by ESPRIT.

It tells apart tones that lie closer than a Fourier transform of the same window resolves.
"""

import numpy as np

_TONES = 3
_LAGS = 64


def tones(item: bytes) -> list[list[float]]:
    """From 16-bit little-endian samples to [cycles per sample, amplitude] of each tone, strongest first."""
    samples = np.frombuffer(item, "<i2").astype(float)
    samples -= samples.mean()
    windows = np.lib.stride_tricks.sliding_window_view(samples, _LAGS).copy()
    signal = np.linalg.eigh(windows.T @ windows)[1][:, -2 * _TONES :]
    # Moving on by one sample turns each tone's part of that subspace by the tone's angle.
    angles = np.angle(np.linalg.eigvals(np.linalg.lstsq(signal[:-1], signal[1:], rcond=None)[0]))
    angles = angles[(angles > 0) & (angles < np.pi)]
    phases = np.outer(np.arange(len(samples)), angles)
    weights = np.linalg.lstsq(np.hstack([np.cos(phases), np.sin(phases)]), samples, rcond=None)[0]
    found = sorted(
        zip(np.hypot(*weights.reshape(2, -1)).tolist(), angles.tolist(), strict=True), reverse=True
    )
    return [[round(angle / (2 * np.pi), 6), round(amplitude, 1)] for amplitude, angle in found]
