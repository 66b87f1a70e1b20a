"""The values that a repository gives to a standalone chart, through tools that chartlint does not run."""

from dataclasses import dataclass

from chartlint.config.config import Config
from chartlint.workspace.discovery import Area


@dataclass(frozen=True)
class Deployments:
    area: Area
    config: Config
