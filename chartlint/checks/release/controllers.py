"""How Flux's own controllers are set up."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from chartlint.model.cluster import Cluster, once_a_cluster
from chartlint.model.data import as_text, list_at, text_at
from chartlint.model.resource import Resource

_TAKES_A_VALUE = ("feature-gates", "default-service-account")  # so it may be the next argument


def flags_of(cluster: Cluster, controller: str, flag: str) -> list[str]:
    """Each value that the flag is given; "true" where it stands alone."""
    return [
        argument.partition("=")[2] or (following if flag in _TAKES_A_VALUE else "true")
        for arguments in _command_lines(cluster, controller)
        for argument, following in pairwise([*map(as_text, arguments), ""])
        if argument.partition("=")[0] == f"--{flag}"
    ]


def _command_lines(cluster: Cluster, controller: str) -> Iterator[list[Any]]:
    for deployment in cluster.named("Deployment", controller):
        for container in list_at(deployment.body, "spec", "template", "spec", "containers"):
            yield list_at(container, "args")
    for release in _installing_flux(cluster):
        section = controller.replace("-controller", "Controller")
        yield list_at(release.body, "spec", "values", section, "container", "additionalArgs")


@once_a_cluster
def _installing_flux(cluster: Cluster) -> list[Resource]:
    releases = cluster.objects("HelmRelease")
    return [each for each in releases if text_at(each.body, "spec", "chart", "spec", "chart") == "flux2"]
