"""The versions that a release is checked against, and the snapshot of its cluster."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from chartlint.model.semver import Version


class SnapshotPath(NamedTuple):
    path: Path
    name: str  # what errors and findings call the file


@dataclass(frozen=True)
class Target:
    kubernetes: Version
    patch_known: bool = True  # False for "1.29", which stands for any 1.29.x
    assumed: bool = False  # nobody named a version, so it is the newest known
    helm: Version | None = None  # the Helm that deploys, which need not be the one that renders here
    flux: Version | None = None  # None if neither a flag nor the repository gives the version
    snapshot: SnapshotPath | None = field(default=None, repr=False)  # of the cluster, from `chartlint snapshot`

    @property
    def minor(self) -> int:
        return self.kubernetes.minor

    @property
    def git_version(self) -> str:
        """As the API server reports it, vendor suffix included."""
        return f"v{self.kubernetes}"

    def __str__(self) -> str:
        return f"Kubernetes 1.{self.minor}"
