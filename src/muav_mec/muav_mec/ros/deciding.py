"""What the UAVs and the ground server share: each runs one half of the same policy."""

from typing import TypeVar

from muav_mec.model.luck import episode_seeds
from muav_mec.policy.catalog import default_policy, load_policy
from muav_mec.ros.inbox import Inbox
from muav_mec.ros.node import BaseNode
from muav_mec.ros.parameters import PolicyParameters
from muav_mec.ros.signals import StopSignals

ParametersT = TypeVar("ParametersT", bound=PolicyParameters)


class DecidingNode(BaseNode[ParametersT]):
    def __init__(self, name: str, kind: type[ParametersT]) -> None:
        super().__init__(name, kind)
        settings = self.settings
        self.scenario = settings.load_scenario()
        policy = settings.policy or default_policy(settings.scenario)
        self.policy = load_policy(policy, self.scenario, episode_seeds(settings.seed, 1))
        self._inboxes: list[Inbox] = []

    def add_inbox(self, *senders: str | int, follows: bool) -> Inbox:
        self._inboxes.append(Inbox(self.scenario, self.settings.run, senders, follows))
        return self._inboxes[-1]

    def work(self, stop: StopSignals) -> None:
        super().work(stop)
        if dropped := sum(inbox.dropped for inbox in self._inboxes):
            self.get_logger().warning(f"dropped {dropped} messages: late, malformed or of another run")
