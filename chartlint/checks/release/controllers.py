"""How Flux's own controllers are set up."""

from chartlint.model.cluster import Cluster
from chartlint.model.data import as_text, list_at


def flags_of(cluster: Cluster, controller: str, flag: str) -> list[str]:
    """Each value that the flag is given; "true" where it stands alone."""
    arguments = [
        as_text(argument).partition("=")
        for deployment in cluster.named("Deployment", controller)
        for container in list_at(deployment.body, "spec", "template", "spec", "containers")
        for argument in list_at(container, "args")
    ]
    return [value or "true" for name, _, value in arguments if name == f"--{flag}"]
