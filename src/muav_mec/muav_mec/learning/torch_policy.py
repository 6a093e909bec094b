"""An actor as a policy, with no exploration: what its ONNX file must do."""

import torch

from muav_mec.config.scenario import Scenario
from muav_mec.learning.networks.actor import Actor
from muav_mec.policy.base import Policy
from muav_mec.policy.observation import Observation
from muav_mec.policy.proposal import Proposal, unpack


class TorchPolicy(Policy):
    def __init__(self, scenario: Scenario, actor: Actor) -> None:
        super().__init__(scenario)
        self.mapping, self.format, self._actor = actor.mapping, actor.format, actor

    @torch.inference_mode()
    def propose(self, observation: Observation) -> Proposal:
        outputs = self._actor(*(torch.from_numpy(x).to(self._actor.log_std.device) for x in observation))
        return unpack(*(output.cpu().numpy() for output in outputs))
