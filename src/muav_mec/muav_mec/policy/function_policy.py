"""A user's Python function, from an `Observation` to a `Proposal`, as a policy."""

from collections.abc import Callable

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import check_format
from muav_mec.errors import InputError
from muav_mec.model.arrays import Array
from muav_mec.policy.base import Policy
from muav_mec.policy.mappings import find_mapping
from muav_mec.policy.observation import COLUMNS, Observation, trial_observation
from muav_mec.policy.proposal import Proposal, blank_proposal
from muav_mec.user_code import Code, reported


class FunctionPolicy(Policy):
    """The function runs on each UAV. It may have the attributes `mapping` and `format`."""

    def __init__(
        self, scenario: Scenario, function: Callable[[Observation], Proposal], name: str = ""
    ) -> None:
        super().__init__(scenario)
        self.mapping = getattr(function, "mapping", "weights")
        find_mapping(self.mapping)
        self.format = check_format(
            getattr(function, "format", 1), list(COLUMNS), f"{name or 'the function'}: policy"
        )
        self._function, self._name = function, name or getattr(function, "__name__", "policy")
        for field, values in self.propose(trial_observation(scenario, self.format))._asdict().items():
            if not np.isfinite(values).all():
                raise InputError(f"{self._name}: gave a '{field}' that is not finite; give numbers")

    def propose(self, observation: Observation) -> Proposal:
        with reported(self._name):
            given: object = self._function(observation)
        if not isinstance(given, Proposal):
            raise InputError(
                f"{self._name}: gave a {type(given).__name__}; return a muav_mec.policy.proposal.Proposal"
            )
        proposal = blank_proposal(*observation.devices.shape[:2])
        for field, target, values in zip(Proposal._fields, proposal, given, strict=True):
            is_left_out = field == "local" and not np.size(values)
            if not is_left_out and not _fill(target, values):
                raise InputError(
                    f"{self._name}: gave a '{field}' that is no number, nor numbers of shape {target.shape}"
                )
        return proposal


def load_function(scenario: Scenario, code: Code) -> FunctionPolicy:
    return FunctionPolicy(scenario, code.run("function"), code.reference)


def _fill(target: Array, values: Array) -> bool:
    """Broadcasting is refused, as it would take one value for each row for one for each device."""
    try:
        values = np.asarray(values)
        np.copyto(target, values)
    except (TypeError, ValueError, RuntimeError):
        return False
    return values.shape in ((), target.shape)
