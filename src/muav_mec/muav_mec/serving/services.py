"""A service as a function from one item's bytes to its result. Only the fleet file names code."""

import json
import math
import pkgutil
import random
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, cast

from muav_mec.config.schema import read_limited
from muav_mec.config.serving import Service
from muav_mec.errors import InputError
from muav_mec.user_code import is_reference, read_code, reported

Function = Callable[[bytes], Any]

_RANDOM_ITEMS = 32


def load(service: Service) -> Function:
    if service.model:
        return _load_model(service.model, service.item_bytes)
    assert service.function
    if is_reference(service.function):
        return cast(Function, read_code(service.function).run("function"))
    with reported(service.function):
        function = pkgutil.resolve_name(service.function)
    if not callable(function):
        raise InputError(f"{service.function}: is not a function")
    return cast(Function, function)


def errors_reported(service: Service) -> AbstractContextManager[None]:
    """For a direct call: what the service raises becomes one line, which names the line of its file."""
    return reported(Path(service.function or service.name).name)


def items(service: Service, body: bytes) -> list[bytes]:
    size = service.item_bytes or len(body)
    return [body[start : start + size] for start in range(0, len(body), size)]


def compute(function: Function, service: Service, body: bytes) -> bytes:
    """The items' results as JSON, between commas."""
    results = [function(item) for item in items(service, body)]
    return json.dumps(results, allow_nan=False, separators=(",", ":"), default=_from_numpy)[1:-1].encode()


def sample_items(service: Service, most_bytes: int) -> list[bytes]:
    if not service.sample:
        chance = random.Random(0)
        return [chance.randbytes(service.item_bytes or 0) for _ in range(_RANDOM_ITEMS)]
    body = read_limited(Path(service.sample), most_bytes)
    if not body or len(body) % (service.item_bytes or 1):
        raise InputError(f"{service.sample}: has {len(body)} bytes, which are not items of {service.name}")
    return items(service, body)


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"a result of type {type(value).__name__} cannot be sent as JSON")
    return value.tolist()


def _load_model(path: str, item_bytes: int | None) -> Function:
    """An item is the model's one input, with 1 for each free dimension. Its result has each output, flat."""
    import numpy as np
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # A worker is one core.
    with reported(path):
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        if len(inputs := session.get_inputs()) != 1:
            raise ValueError(f"a service has one input, and this model has {len(inputs)}")
        kind = inputs[0].type.removeprefix("tensor(").removesuffix(")")
        dtype = np.dtype({"float": "float32"}.get(kind, kind)).newbyteorder("<")
    shape = [size if isinstance(size, int) else 1 for size in inputs[0].shape]
    if (needed := math.prod(shape) * dtype.itemsize) != item_bytes:
        raise InputError(f"{path}: its input is {shape} of {dtype.name}; write item_bytes: {needed}")
    names = [output.name for output in session.get_outputs()]

    def run(item: bytes) -> dict[str, Any]:
        outputs = session.run(None, {inputs[0].name: np.frombuffer(item, dtype).reshape(shape)})
        return {name: np.ravel(output).tolist() for name, output in zip(names, outputs, strict=True)}

    return run
