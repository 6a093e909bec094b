"""Runs an exported actor with onnxruntime, and says what such a file must hold."""

import json
from pathlib import Path

import numpy as np
import onnxruntime

from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import check_format, read_limited
from muav_mec.errors import InputError
from muav_mec.model.arrays import Array
from muav_mec.policy.base import Policy
from muav_mec.policy.mappings import MAPPINGS, find_mapping
from muav_mec.policy.observation import DEVICE_COLUMNS, OWN_COLUMNS, Observation, trial_observation
from muav_mec.policy.proposal import PER_DEVICE_COLUMNS, PER_UAV_COLUMNS, Proposal, unpack

POLICY_FORMAT = 1
FORMAT_KEY, CONTRACT_KEY = "muav_mec.format", "muav_mec.contract"
CONTRACT = {
    "inputs": {
        "devices": ["row", "device", list(DEVICE_COLUMNS)],
        "fleet": ["row", "uav", ["x_m", "y_m", "z_m"]],
        "own": ["row", list(OWN_COLUMNS)],
    },
    "outputs": {
        "per_device": ["row", "device", list(PER_DEVICE_COLUMNS)],
        "per_uav": ["row", list(PER_UAV_COLUMNS)],
    },
}
MAX_POLICY_BYTES = 200_000_000
_OUTPUTS = list(CONTRACT["outputs"])
_PAIRS_PER_RUN = 1024  # Rows are run in groups whose hidden layers stay in the CPU's cache.
_MEND = "make one with `muav-mec train` or `muav-mec export`, or by the contract in docs/policies.md"


def policy_metadata(mapping: str = "weights") -> dict[str, str]:
    """What an ONNX file must hold to be a policy. The contract's output columns tell its mapping."""
    renamed = find_mapping(mapping).renamed
    outputs = {
        name: [*axes, [renamed.get(column, column) for column in columns]]
        for name, (*axes, columns) in CONTRACT["outputs"].items()
    }
    return {FORMAT_KEY: str(POLICY_FORMAT), CONTRACT_KEY: json.dumps(CONTRACT | {"outputs": outputs})}


class _BoundRun:
    """Runs on buffers that are kept, which saves a fifth of a small run's time."""

    def __init__(self, session: onnxruntime.InferenceSession, like: Observation) -> None:
        self._session, self._binding = session, session.io_binding()
        self._inputs = Observation._make(np.empty(array.shape, np.float32) for array in like)
        self._outputs = [np.empty(shape, np.float32) for shape in _output_shapes(like)]
        for name, array in self._inputs._asdict().items():
            self._binding.bind_input(name, "cpu", 0, np.float32, array.shape, array.ctypes.data)
        for name, array in zip(_OUTPUTS, self._outputs, strict=True):
            self._binding.bind_output(name, "cpu", 0, np.float32, array.shape, array.ctypes.data)

    def __call__(self, observation: Observation) -> list[Array]:
        """The next call overwrites what this one returns."""
        devices, fleet, own = self._inputs
        devices[...], fleet[...], own[...] = observation
        self._session.run_with_iobinding(self._binding)
        return self._outputs


class OnnxPolicy(Policy):
    """A decentralised actor on each UAV, and the allocation."""

    def __init__(self, scenario: Scenario, path: Path) -> None:
        self._session = _open(path)
        one_row = any(tensor.shape[:1] == [1] for tensor in self._session.get_inputs())
        self._rows_per_run = 1 if one_row else max(1, _PAIRS_PER_RUN // scenario.devices.count)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        super().__init__(scenario)
        self.mapping = _mapping_of(path, self.metadata)
        self._check_size(path)
        self._rehearse(path)
        self._bound: dict[tuple[int, ...], _BoundRun] = {}

    def propose(self, observation: Observation) -> Proposal:
        if len(observation.own) > self._rows_per_run:
            return unpack(*self._run_in_groups(observation))
        if (shape := observation.devices.shape + observation.fleet.shape) not in self._bound:
            self._bound = {shape: _BoundRun(self._session, observation)}
        return unpack(*self._bound[shape](observation))

    def _run_in_groups(self, observation: Observation) -> list[Array]:
        rows, step = len(observation.own), self._rows_per_run
        groups = (
            self._run(*(array[row : row + step] for array in observation)) for row in range(0, rows, step)
        )
        return [np.concatenate(parts) for parts in zip(*groups, strict=True)]

    def _run(self, devices: Array, fleet: Array, own: Array) -> list[Array]:
        return list(self._session.run(_OUTPUTS, {"devices": devices, "fleet": fleet, "own": own}))

    def _check_size(self, path: Path) -> None:
        """A flat network fixes the second axis of its inputs."""
        counts = {"devices": self.scenario.devices.count, "fleet": self.scenario.uavs.count}
        for tensor in self._session.get_inputs():
            fixed = tensor.shape[1] if tensor.name in counts and len(tensor.shape) == 3 else None
            if isinstance(fixed, int) and fixed != counts[tensor.name]:
                key = "devices.count" if tensor.name == "devices" else "uavs.count"
                raise InputError(
                    f"{path}: is for {key}={fixed} alone, not {counts[tensor.name]}; "
                    "set that, or train with --network set, which serves any size"
                )

    def _rehearse(self, path: Path) -> None:
        observation = trial_observation(self.scenario)
        try:
            outputs = self._run_in_groups(observation)
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise InputError(f"{path}: does not run as a policy ({_cause(error)}); {_MEND}") from None
        for name, output, shape in zip(_OUTPUTS, outputs, _output_shapes(observation), strict=True):
            if np.shape(output) != shape or output.dtype != np.float32 or not np.isfinite(output).all():
                raise InputError(f"{path}: output '{name}' is not finite float32 of shape {shape}; {_MEND}")


def _output_shapes(observation: Observation) -> list[tuple[int, ...]]:
    rows, devices, _ = observation.devices.shape
    return [(rows, devices, len(PER_DEVICE_COLUMNS)), (rows, len(PER_UAV_COLUMNS))]


def _open(path: Path) -> onnxruntime.InferenceSession:
    model = read_limited(path, MAX_POLICY_BYTES)
    options = onnxruntime.SessionOptions()
    # The graph is small: threads would only spin, and take the cores of the other nodes.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_reuse = False  # Planning it costs more than it saves.
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
    except Exception as error:
        raise InputError(f"{path}: corrupt, or not an ONNX file ({_cause(error)}); {_MEND}") from None


def _mapping_of(path: Path, metadata: dict[str, str]) -> str:
    if FORMAT_KEY not in metadata:
        raise InputError(f"{path}: not a muav_mec policy (its metadata has no '{FORMAT_KEY}'); {_MEND}")
    check_format(metadata[FORMAT_KEY], [POLICY_FORMAT], f"{path}: policy")
    for mapping in MAPPINGS:
        if metadata.get(CONTRACT_KEY) == policy_metadata(mapping)[CONTRACT_KEY]:
            return mapping
    raise InputError(f"{path}: '{CONTRACT_KEY}' is not that of format {POLICY_FORMAT}; {_MEND}")


def _cause(error: Exception) -> str:
    return str(error).splitlines()[0].rsplit(" : ", 1)[-1][:120].rstrip(". ")
