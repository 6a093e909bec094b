"""A policy that flies east at full speed for ever, with which a rehearsal tests the fence."""

import numpy as np

from muav_mec.policy.observation import Observation
from muav_mec.policy.proposal import Proposal, blank_proposal


def eastward(observation: Observation) -> Proposal:
    proposal = blank_proposal(*observation.devices.shape[:2])
    proposal.velocity_mps[:] = np.array([100, 0, 0])
    return proposal
