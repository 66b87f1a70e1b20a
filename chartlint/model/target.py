"""The versions that a release is checked against."""

from dataclasses import dataclass

from chartlint.model.semver import Version


@dataclass(frozen=True)
class Target:
    kubernetes: Version
    patch_known: bool = True  # False for "1.29", which stands for any 1.29.x
    assumed: bool = False  # nobody named a version, so it is the newest known
    helm: Version | None = None  # the Helm that deploys, which need not be the one that renders here
    flux: Version | None = None  # None if neither a flag nor the repository gives the version

    @property
    def minor(self) -> int:
        return self.kubernetes.minor

    @property
    def git_version(self) -> str:
        """As the API server reports it, vendor suffix included."""
        return f"v{self.kubernetes}"

    def __str__(self) -> str:
        return f"Kubernetes 1.{self.minor}"
