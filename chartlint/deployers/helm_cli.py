"""The `helm` command, with its default options."""

from dataclasses import dataclass

from chartlint.deployers.features import helm_has
from chartlint.deployers.interface import Behavior, Deployer, Flags, Waiter, hook_events, possible_helms
from chartlint.model.cluster import Cluster
from chartlint.model.release import Operation


@dataclass
class HelmCli(Deployer):
    storage_namespace: str

    def behaviors(self, cluster: Cluster, flags: Flags) -> list[Behavior]:
        events = hook_events(operation for operation in Operation if flags.test or operation is not Operation.TEST)
        return [
            Behavior(
                helm=helm,
                storage_namespace=self.storage_namespace,
                events=events,
                server_side=helm_has("server-side-apply", helm),
                may_upgrade_server_side=helm_has("server-side-apply", helm),
                waiter=Waiter.WATCHER if helm_has("status-watcher", helm) else Waiter.LEGACY,
                waits=Operation.INSTALL if flags.wait else None,
            )
            for helm in possible_helms(cluster.target.helm)
        ]
