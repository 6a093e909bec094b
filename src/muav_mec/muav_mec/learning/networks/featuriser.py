"""The features of `policy/features.py` on torch, as they go into the exported graph.

A small graph's time goes on its number of operations, so a few matrix products compute them all.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from muav_mec.allocation import fairness
from muav_mec.policy.features import APPENDED_TERMS, LARGEST, LIMIT, SMALLEST, Recipe, rival_claim


class FeatureTensors(NamedTuple):
    """As `policy.features.Features`."""

    values: Tensor
    share: Tensor
    to_device_m: Tensor
    to_server_m: Tensor
    own: Tensor
    device_mps: Tensor


def split(tensor: Tensor, sizes: list[int]) -> list[Tensor]:
    """Along the last axis. An empty part is no output of the split, so it stays out of an exported graph."""
    parts = iter(tensor.split([size for size in sizes if size], -1))
    return [next(parts) if size else tensor[..., :0] for size in sizes]


class Featuriser(nn.Module):
    """Keeps the recipe with the weights that were trained on it, so that they outlive a new feature."""

    device_weights: Tensor
    own_weights: Tensor
    offset: Tensor
    top: Tensor
    pooled_weights: Tensor | None

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.format = recipe.format
        for name, array in recipe._asdict().items():
            is_used = name != "pooled_weights" or array.any()
            self.register_buffer(name, torch.as_tensor(array).clone() if is_used else None)

    def forward(self, devices: Tensor, fleet: Tensor, own: Tensor) -> FeatureTensors:
        own = own[:, None]
        more, moving = (len(APPENDED_TERMS), 2) if self.format > 1 else (0, 0)
        sizes = [3, 5, 1, more, moving, devices.shape[-1] - 9 - more - moving]
        device_m, measured, rate, appended, device_mps, _ = split(devices, sizes)
        here_m, server_m, elapsed_s, uavs, count, _ = own.split([3, 3, 1, 1, 1, own.shape[-1] - 9], -1)
        offset_m = device_m.swapaxes(1, 2)[:, None] - fleet[..., None]  # Devices last, where it vectorises.
        distances2 = (offset_m * offset_m).sum(2)
        distance2 = distances2[:, :1]
        rivalry = rival_claim(distance2, distances2).sum(1, keepdim=True)
        geometry = torch.cat([distance2, rivalry], 1).swapaxes(1, 2)
        to_server_m = server_m - here_m

        def logs(*parts: Tensor) -> Tensor:
            return torch.cat(parts, -1).clamp(SMALLEST, LARGEST).log()

        lead = fairness.lead(rate, rate.mean(1, keepdim=True), elapsed_s)
        terms = torch.cat([logs(measured, geometry), lead, *([logs(appended)] if more else [])], -1)
        common = logs(own, (to_server_m * to_server_m).sum(-1, keepdim=True)) @ self.own_weights + self.offset
        if self.pooled_weights is not None:
            common = common + terms.mean(1, keepdim=True) @ self.pooled_weights
        values = torch.minimum(terms @ self.device_weights + common, self.top).clamp(-LIMIT, LIMIT)
        return FeatureTensors(values, uavs / count / rivalry, device_m - here_m, to_server_m, own, device_mps)
