"""The `helm` command, with its default options. What it does is the default of `Deployer`."""

from dataclasses import dataclass

from chartlint.deployers.interface import Deployer


@dataclass
class HelmCli(Deployer):
    storage_namespace: str
