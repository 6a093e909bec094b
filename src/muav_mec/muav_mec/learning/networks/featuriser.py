"""The features of `policy/features.py` on torch, as they go into the exported graph.

A small graph's time goes on its number of operations, so a few matrix products compute them all. A large
one's goes on operations over a short last axis, so the work is done with the devices last. Functions take and
give `.mT` views of that, and the export cancels the transposes between them.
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


def columns(tensor: Tensor, sizes: list[int]) -> list[Tensor]:
    """[row, device, column] in parts [row, size, device]. An empty part stays out of an exported graph."""
    parts = iter(tensor.mT.split([size for size in sizes if size], 1))
    return [next(parts) if size else tensor.mT[:, :0] for size in sizes]


def weighted_sums(weights: Tensor, inputs: Tensor) -> Tensor:
    """[output, input] @ [row, input, device]. Torch is three times as fast with the factors turned round."""
    return weights @ inputs if torch.compiler.is_exporting() else (inputs.mT @ weights.mT).mT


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
        table = torch.einsum("rdc->rcd", devices)  # ONNX Runtime would move a plain transpose further down.
        device_m, measured, rate, appended, device_mps, _ = columns(table.mT, sizes)
        here_m, server_m, elapsed_s, uavs, count, _ = own.split([3, 3, 1, 1, 1, own.shape[-1] - 9], -1)
        offset_m = device_m[:, None] - fleet[..., None]
        distances2 = (offset_m * offset_m).sum(2)
        distance2 = distances2[:, :1]
        rivalry = rival_claim(distance2, distances2).sum(1, keepdim=True)
        to_server_m = server_m - here_m

        lead = fairness.lead(rate, rate.mean(-1, keepdim=True), elapsed_s)
        terms = [
            _log(torch.cat([measured, distance2, rivalry], 1)),
            lead,
            *([_log(appended)] if more else []),
        ]
        device_terms = torch.cat(terms, 1)
        own_terms = _log(torch.cat([own, (to_server_m * to_server_m).sum(-1, keepdim=True)], -1))
        common = own_terms @ self.own_weights + self.offset
        if self.pooled_weights is not None:
            common = common + device_terms.mean(-1, keepdim=True).mT @ self.pooled_weights
        values = weighted_sums(self.device_weights.mT, device_terms) + common.mT
        values = torch.minimum(values, self.top[:, None]).clamp(-LIMIT, LIMIT)
        share, to_device_m = uavs / count / rivalry, device_m - here_m.mT
        return FeatureTensors(values.mT, share, to_device_m.mT, to_server_m, own, device_mps.mT)


def _log(quantities: Tensor) -> Tensor:
    return quantities.clamp(SMALLEST, LARGEST).log()
