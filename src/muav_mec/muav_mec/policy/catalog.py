"""From what a user types after `--policy` to a policy."""

import pkgutil
from pathlib import Path

from muav_mec.config.scenario import Scenario
from muav_mec.errors import InputError
from muav_mec.model.luck import Seeds
from muav_mec.policy.base import Policy
from muav_mec.policy.function_policy import load_function
from muav_mec.resources import MODELS_DIR, shipped_models
from muav_mec.user_code import read_code, split_reference

# Each is imported when it is asked for, so that a process loads only the compiled code that it runs.
_BUILT_IN = {
    "heuristic": "heuristic:HeuristicPolicy",
    "lyapunov": "lyapunov:LyapunovPolicy",
    "local": "baselines:LocalPolicy",
    "planner": "planner.planner:PlannerPolicy",
    "prior": "baselines:PriorPolicy",
    "nearest": "baselines:NearestPolicy",
    "random": "baselines:RandomPolicy",
}


def load_policy(name_or_path: str | Path, scenario: Scenario, seeds: Seeds) -> Policy:
    """A fresh policy for one batch of episodes, by its name, its ONNX file or FILE.py:NAME."""
    if isinstance(name_or_path, str) and name_or_path in _BUILT_IN:
        kind = pkgutil.resolve_name(f"muav_mec.policy.{_BUILT_IN[name_or_path]}")
        policy: Policy = kind(scenario, seeds) if name_or_path == "random" else kind(scenario)
        return policy
    models, name = shipped_models(), str(name_or_path)
    file, function = split_reference(name)
    path = MODELS_DIR / f"{name}.onnx" if name_or_path in models else Path(file)
    if not path.exists():
        names = ", ".join([*_BUILT_IN, *models])
        raise InputError(f"{path}: no such policy; give an ONNX file, FILE.py:NAME or one of {names}")
    if path.suffix == ".py":
        if not function:
            raise InputError(f"{path}: name the function too, as in {path}:policy")
        return load_function(scenario, read_code(name))
    from muav_mec.policy.onnx_policy import OnnxPolicy  # The other policies need no onnxruntime.

    return OnnxPolicy(scenario, path)
