"""Writes the rule of `python_policy.py` as an ONNX policy. A trained torch module is written the same way.

./run exec python examples/onnx_policy.py lightest_first.onnx
./run evaluate --scenario congested --policy lightest_first.onnx
./run sim --scenario congested --policy lightest_first.onnx
"""

import logging
import sys

import torch

from muav_mec.policy.observation import DEVICE_COLUMNS, OWN_COLUMNS
from muav_mec.policy.onnx_policy import policy_metadata


class LightestFirst(torch.nn.Module):
    def forward(self, devices, fleet, own):
        device = dict(zip(DEVICE_COLUMNS, devices.unbind(-1), strict=True))
        own = dict(zip(OWN_COLUMNS, own.unbind(-1), strict=True))
        priority = -device["bits"] * device["cycles_per_bit"] / device["deadline_s"]
        zeros, zero = torch.zeros_like(priority), torch.zeros_like(own["uav_max_w"])
        per_device = [device["gain"], priority, zeros, zeros, zeros + own["device_max_w"][:, None]]
        return torch.stack(per_device, -1), torch.stack([zero, own["uav_max_w"], zero, zero, zero], -1)


logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It would list absent optional packages.
free = torch.export.Dim.AUTO  # Any number of rows, devices and UAVs.
program = torch.onnx.export(
    LightestFirst().eval(),
    (torch.ones(2, 20, len(DEVICE_COLUMNS)), torch.ones(2, 3, 3), torch.ones(2, len(OWN_COLUMNS))),
    input_names=["devices", "fleet", "own"],
    output_names=["per_device", "per_uav"],
    dynamic_shapes=({0: free, 1: free}, {0: free, 1: free}, {0: free}),
    verbose=False,
)
program.model.metadata_props.update(policy_metadata())
program.save(sys.argv[1])
