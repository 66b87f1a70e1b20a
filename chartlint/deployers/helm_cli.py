"""The `helm` command, with its default options. What it does is the default of `Deployer`."""

from dataclasses import dataclass

from chartlint.deployers.interface import Deployer


@dataclass
class HelmCli(Deployer):
    post_render_advice = "patch the object with `helm --post-renderer`"

    storage_namespace: str
