"""The two halves that every policy has."""

from muav_mec.allocation.leases import FleetLeases
from muav_mec.config.scenario import Scenario
from muav_mec.model.records import Action, State
from muav_mec.policy.mappings import allocate
from muav_mec.policy.observation import Observation, observe
from muav_mec.policy.proposal import Proposal, blank_proposal

CENTRAL = "central"


class Policy:
    """`decide` runs on each UAV. `grant` runs there too under leases, and else on the ground server."""

    # What `grant` takes a proposal to mean. UAVs and server can run different policies of one mapping.
    # A CENTRAL policy decides everything in `grant`, so it always works by the exchange.
    mapping = "weights"
    format = 1  # Of the observation that `propose` reads.

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._leases: FleetLeases | None = None

    @property
    def uses_leases(self) -> bool:
        return self.scenario.control.coordination == "lease" and self.mapping != CENTRAL

    def propose(self, observation: Observation) -> Proposal:
        return blank_proposal(*observation.devices.shape[:2])

    def decide(self, state: State, uav: int | None = None) -> Proposal:
        """The proposal of one UAV, or of each. It may read only what `observe` shows that UAV."""
        return self.propose(observe(self.scenario, state, uav, format=self.format))

    def grant(self, state: State, proposal: Proposal, uav: int = 0, delay_s: float = 0.0) -> Action:
        """Decide the slot from the proposals of the UAVs from `uav` on; see `allocate`."""
        return allocate(self.scenario, state, proposal, self.mapping, uav, delay_s)

    def act(self, state: State) -> Action:
        """Both halves in one process, for one slot after another of a bare simulator."""
        if not self.uses_leases:
            return self.grant(state, self.decide(state))
        if self._leases is None or state.slot == 0:
            self._leases = FleetLeases(self.scenario, len(state.bits))
        state = self._leases.begin_slot(state)
        proposal = self.decide(state)
        self._leases.end_slot(state, proposal.bid)
        return self.grant(state, proposal)
