"""The ground server: lends devices, spectrum and its own CPU ahead of time, or grants them in every slot."""

from muav_mec.ros.bringup.parameters import ServerParameters
from muav_mec.ros.nodes.lifecycle import Health
from muav_mec.ros.nodes.policy_node import PolicyNode
from muav_mec.ros.nodes.server_exchange import ExchangeService
from muav_mec.ros.nodes.server_leases import LeaseService


class GroundServerNode(PolicyNode[ServerParameters]):
    def __init__(self) -> None:
        super().__init__("ground_server", ServerParameters)
        self._service = (LeaseService if self.policy.uses_leases else ExchangeService)(self)

    def health(self) -> Health:
        metrics, warnings, _ = self._service.health()
        return Health({**self.metrics(), **metrics}, warnings)
