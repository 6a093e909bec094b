"""An actor as one self-contained ONNX file, written only if it agrees with torch."""

import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from muav_mec.config.layout import MAX_DEVICES
from muav_mec.config.scenario import Scenario
from muav_mec.errors import ExportError
from muav_mec.files import atomic_write, check_writable, protect_foreign_file
from muav_mec.learning.networks.actor import Actor
from muav_mec.learning.provenance import is_telling, public_command, public_scenario
from muav_mec.learning.randomisation import compress
from muav_mec.learning.storage.checkpoint import Checkpoint
from muav_mec.learning.torch_policy import TorchPolicy
from muav_mec.model.luck import Purpose, episode_seeds
from muav_mec.model.simulator import Simulator
from muav_mec.policy.observation import observe
from muav_mec.policy.onnx_policy import FORMAT_KEY, OUTPUTS, OnnxPolicy, policy_metadata
from muav_mec.policy.proposal import Proposal

TOLERANCE = 2e-4  # Of each output's largest value.
_OPSET = 18
_CHECKED_SLOTS = 20


def check_replaceable(path: Path) -> None:
    """Refuse a destination that holds anything but a policy."""
    check_writable(path, ".onnx")
    protect_foreign_file(path, "a muav_mec policy", _is_policy)


def _is_policy(path: Path) -> bool:
    return FORMAT_KEY in _metadata(path)


def _metadata(path: Path) -> dict[str, str]:
    return {entry.key: entry.value for entry in onnx.load(path, load_external_data=False).metadata_props}


def export_policy(checkpoint: Checkpoint, path: Path) -> float:
    """Write the checkpoint's best actor; return the largest disagreement with torch that was seen."""
    check_writable(path, ".onnx")
    job, actor = checkpoint.job, checkpoint.best_actor().eval()
    one_size = job.scenario if job.settings.network == "flat" else None
    model = to_onnx(actor, one_size)
    vary = {key: ends for key, ends in job.settings.vary.items() if not is_telling(key)}
    metadata = policy_metadata(actor.mapping, actor.format) | {
        "muav_mec.scenario": public_scenario(job.scenario).model_dump_json(),
        "muav_mec.settings": job.settings.model_copy(update={"vary": vary}).model_dump_json(),
        "muav_mec.seed": str(job.seed),
        "muav_mec.steps": str(checkpoint.steps),
        "muav_mec.command": public_command(job.command),
    }
    onnx.helper.set_model_props(model, metadata)
    content = model.SerializeToString()
    with tempfile.TemporaryDirectory() as folder:  # Alone in a folder, it cannot lean on a side file.
        trial = Path(folder) / path.name
        trial.write_bytes(content)
        base = job.scenario
        sizes = [(1, 1), (min(base.devices.count + 7, MAX_DEVICES), min(base.uavs.count + 2, 9))]
        resized = (base.with_fleet(uavs).updated({"devices.count": devices}) for devices, uavs in sizes)
        scenarios = [one_size] if one_size else [base, *resized]
        worst = max(_disagreement(scenario, actor, trial) for scenario in scenarios)
    with atomic_write(path) as stream:
        stream.write(content)
    return worst


def to_onnx(actor: Actor, one_size: Scenario | None = None) -> onnx.ModelProto:
    """For any numbers of devices and UAVs, or for those of `one_size`."""
    scenario = one_size or Scenario()
    example = observe(scenario, Simulator(scenario, episode_seeds(0, 2)).state, format=actor.format)
    row, device, uav = torch.export.Dim("row"), torch.export.Dim("device"), torch.export.Dim("uav")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It lists optional packages that are absent.
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            actor,
            tuple(map(torch.from_numpy, example)),
            input_names=list(example._fields),
            output_names=OUTPUTS,
            dynamic_shapes=({0: row},) * 3 if one_size else ({0: row, 1: device}, {0: row, 1: uav}, {0: row}),
            opset_version=_OPSET,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]  # Stack traces, with the paths of the machine that exported.
    return model


def _disagreement(scenario: Scenario, actor: Actor, path: Path) -> float:
    """Fly the file, asking the actor the same at each slot."""
    scenario = compress(scenario, _CHECKED_SLOTS)
    exported, original = OnnxPolicy(scenario, path), TorchPolicy(scenario, actor)
    simulator = Simulator(scenario, episode_seeds(0, 2, Purpose.VALIDATION))
    worst = 0.0
    while not simulator.done:
        observation = observe(scenario, simulator.state, format=actor.format)
        proposal = exported.propose(observation)
        for name, got, wanted in zip(Proposal._fields, proposal, original.propose(observation), strict=True):
            gap = float(np.abs(got - wanted).max() / max(np.abs(wanted).max(), 0.1))
            if not gap <= TOLERANCE:
                raise ExportError(
                    f"the ONNX graph and torch differ by {gap:.2g} in '{name}'; nothing was written"
                )
            worst = max(worst, gap)
        simulator.step(exported.grant(simulator.state, proposal))
    return worst
