"""From the versions that flags and the config name to targets."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from chartlint.kube import apis
from chartlint.model.semver import Version, parse_version
from chartlint.model.target import SnapshotPath, Target
from chartlint.snapshot.file import read


@dataclass(frozen=True)
class Versions:
    """Valid versions, as they were written. A field is empty if nothing sets it."""

    kubernetes: tuple[str, ...] = ()
    flux: tuple[str, ...] = ()
    helm: tuple[str, ...] = ()
    snapshot: SnapshotPath | None = None  # it gives the version of Kubernetes if nothing else does

    def over(self, other: "Versions") -> "Versions":
        return Versions(
            self.kubernetes or other.kubernetes,
            self.flux or other.flux,
            self.helm or other.helm,
            self.snapshot or other.snapshot,
        )

    def targets(self) -> tuple[Target, ...]:
        """Every combination."""
        helm = parse_version(self.helm[-1]) if self.helm else None
        of_snapshot = self._kubernetes_of_snapshot()  # even if it is not used, so that a damaged file ends the run now
        return in_order(
            Target(
                parse_version(kubernetes) or Version(1, apis.newest_minor()),
                patch_known=bool(re.match(r"v?\d+\.\d+\.\d", kubernetes)),
                assumed=not kubernetes,
                helm=helm,
                flux=parse_version(flux),
                snapshot=self.snapshot,
            )
            for kubernetes in self.kubernetes or (of_snapshot,)
            for flux in self.flux or ("",)
        )

    def _kubernetes_of_snapshot(self) -> str:
        if not self.snapshot:
            return ""
        file = read(*self.snapshot)
        if message := version_error("kubernetes", file.snapshot.kubernetes):
            raise file.error(("kubernetes",), f"this cluster is too old for chartlint: {message}")
        return file.snapshot.kubernetes


def in_order(targets: Iterable[Target]) -> tuple[Target, ...]:
    """From old to new, each once."""
    distinct = dict.fromkeys(targets)
    return tuple(
        sorted(distinct, key=lambda target: (target.kubernetes.numbers, target.flux.numbers if target.flux else ()))
    )


def version_error(program: str, written: str) -> str:
    """What to give instead, if this is not a version of the program. `program` is a field of `Versions`."""
    version = parse_version(written) if "." in written else None
    if program == "helm" and not (version and version.major >= 3):
        return "give a Helm 3 or later, such as 3.19 or 4.2.0"
    if program == "flux" and not (version and version.major == 2):
        return "give a Flux from 2.0 on, such as 2.7 or 2.8.5"
    if program == "kubernetes" and not (version and version.major == 1 and version.minor >= apis.OLDEST_MINOR):
        return f"give a Kubernetes from 1.{apis.OLDEST_MINOR} on, such as 1.31 or v1.29.5-eks-49c6de4"
    return ""
