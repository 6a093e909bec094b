"""Runs an exported actor with onnxruntime, and says what such a file must hold."""

import itertools
import json
from pathlib import Path

import numpy as np
import onnxruntime

from muav_mec.compiled import on_threads
from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import check_format, read_limited
from muav_mec.errors import InputError
from muav_mec.model.arrays import Array
from muav_mec.policy.base import Policy
from muav_mec.policy.mappings import MAPPINGS, find_mapping
from muav_mec.policy.observation import COLUMNS, Observation, trial_observation
from muav_mec.policy.proposal import LOCAL_COLUMN, PER_DEVICE_COLUMNS, PER_UAV_COLUMNS, Proposal, unpack

FORMAT_KEY, CONTRACT_KEY = "muav_mec.format", "muav_mec.contract"
MAX_POLICY_BYTES = 200_000_000
OUTPUTS = ["per_device", "per_uav"]
_PAIRS_PER_RUN = 2048  # Rows are run in groups whose hidden layers stay in the CPU's cache.
_MEND = "make one with `muav-mec train` or `muav-mec export`, or by the contract in docs/policies.md"


def _output_columns(format: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return PER_DEVICE_COLUMNS + (LOCAL_COLUMN,) * (format > 1), PER_UAV_COLUMNS


def policy_metadata(mapping: str = "weights", format: int = 1) -> dict[str, str]:
    """What an ONNX file must hold to be a policy. The contract's output columns tell its mapping."""
    renamed, (devices, own) = find_mapping(mapping).renamed, COLUMNS[check_format(format, list(COLUMNS))]
    per_device, per_uav = ([renamed.get(name, name) for name in names] for names in _output_columns(format))
    contract = {
        "inputs": {
            "devices": ["row", "device", devices],
            "fleet": ["row", "uav", ["x_m", "y_m", "z_m"]],
            "own": ["row", own],
        },
        "outputs": {"per_device": ["row", "device", per_device], "per_uav": ["row", per_uav]},
    }
    return {FORMAT_KEY: str(format), CONTRACT_KEY: json.dumps(contract)}


class _BoundRun:
    """Runs on buffers that are kept, which saves a fifth of a small run's time."""

    def __init__(self, session: onnxruntime.InferenceSession, like: Observation) -> None:
        self._session, self._binding = session, session.io_binding()
        self._inputs = Observation._make(np.empty(array.shape, np.float32) for array in like)
        self._outputs = [np.empty(shape, np.float32) for shape in _output_shapes(like)]
        for name, array in self._inputs._asdict().items():
            self._binding.bind_input(name, "cpu", 0, np.float32, array.shape, array.ctypes.data)
        for name, array in zip(OUTPUTS, self._outputs, strict=True):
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
        self.format, self.mapping = _contract_of(path, self.metadata)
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
        """The groups are the same on any number of threads, and so are the results."""
        (rows, devices, _), step = observation.devices.shape, self._rows_per_run
        starts = range(0, rows, step)

        def run(first: int, last: int) -> list[list[Array]]:
            return [
                self._run(*(array[row : row + step] for array in observation)) for row in starts[first:last]
            ]

        by_thread = on_threads(run, len(starts), rows * devices / _PAIRS_PER_RUN)
        return [np.concatenate(parts) for parts in zip(*itertools.chain(*by_thread), strict=True)]

    def _run(self, devices: Array, fleet: Array, own: Array) -> list[Array]:
        return list(self._session.run(OUTPUTS, {"devices": devices, "fleet": fleet, "own": own}))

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
        observation = trial_observation(self.scenario, self.format)
        try:
            outputs = self._run_in_groups(observation)
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise InputError(f"{path}: does not run as a policy ({_cause(error)}); {_MEND}") from None
        for name, output, shape in zip(OUTPUTS, outputs, _output_shapes(observation), strict=True):
            if np.shape(output) != shape or output.dtype != np.float32 or not np.isfinite(output).all():
                raise InputError(f"{path}: output '{name}' is not finite float32 of shape {shape}; {_MEND}")


def _output_shapes(observation: Observation) -> list[tuple[int, ...]]:
    (rows, devices, _), (per_device, per_uav) = observation.devices.shape, _output_columns(observation.format)
    return [(rows, devices, len(per_device)), (rows, len(per_uav))]


def _open(path: Path) -> onnxruntime.InferenceSession:
    model = read_limited(path, MAX_POLICY_BYTES)
    options = onnxruntime.SessionOptions()
    # The graph is small: its own threads would only spin, and take the cores of the other nodes.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_reuse = False  # Planning it costs more than it saves.
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
    except Exception as error:
        raise InputError(f"{path}: corrupt, or not an ONNX file ({_cause(error)}); {_MEND}") from None


def _contract_of(path: Path, metadata: dict[str, str]) -> tuple[int, str]:
    """The format and the mapping."""
    if FORMAT_KEY not in metadata:
        raise InputError(f"{path}: not a muav_mec policy (its metadata has no '{FORMAT_KEY}'); {_MEND}")
    format = check_format(metadata[FORMAT_KEY], list(COLUMNS), f"{path}: policy")
    for mapping in MAPPINGS:
        if metadata.get(CONTRACT_KEY) == policy_metadata(mapping, format)[CONTRACT_KEY]:
            return format, mapping
    raise InputError(f"{path}: '{CONTRACT_KEY}' is not that of format {format}; {_MEND}")


def _cause(error: Exception) -> str:
    return str(error).splitlines()[0].rsplit(" : ", 1)[-1][:120].rstrip(". ")
