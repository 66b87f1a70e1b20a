"""The helm program, cut off from the user's clusters, plugins and repositories."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from chartlint.model.errors import ChartlintError
from chartlint.model.unchecked import CheckFailedError
from chartlint.system import process, programs
from chartlint.system.cache import Cache

_OLDEST = (3, 13)  # the first with --dry-run=server
_NO_HOME = Path("/nonexistent")


@dataclass(frozen=True)
class Helm:
    """helm is first run when a chart needs it, so other files are still checked if helm is broken."""

    path: Path
    cache: Cache

    @classmethod
    def find(cls, cache: Cache | None = None) -> "Helm":
        return cls(programs.find("helm"), cache or Cache())

    @cached_property
    def build(self) -> str:
        """The whole version text."""
        return programs.version_of(self.path, ["version", "--short"], _environment(_NO_HOME), self.cache)

    @cached_property
    def version(self) -> tuple[int, int]:
        number = re.search(r"\bv(\d+)\.(\d+)", self.build)
        if not number:
            raise CheckFailedError(f"{self.path} does not print its version: {self.build}")
        version = (int(number[1]), int(number[2]))
        if version < _OLDEST:
            raise ChartlintError(
                f"{self.path} is Helm {version[0]}.{version[1]}, and chartlint needs 3.13 or later: "
                "upgrade it, or take it off PATH and run `chartlint tools install`"
            )
        return version

    @property
    def flags_to_ask_the_server(self) -> list[str]:
        """Helm 3 needs `--validate`; Helm 4 rejects it."""
        return ["--dry-run=server", *(["--validate"] if self.version < (4, 0) else [])]

    def template(self, arguments: Sequence[str | Path], home: Path, seconds: float) -> process.ProcessResult:
        """Run `helm template` with the kubeconfig in `home`."""
        if not (home / "kubeconfig").is_file():
            raise FileNotFoundError(home / "kubeconfig")  # helm would fall back to whatever listens on localhost:8080
        return programs.run(self.path, ["template", *arguments], _environment(home), seconds)


def _environment(home: Path) -> dict[str, str]:
    """Do not inherit the user's environment: HELM_KUBEAPISERVER would send a chart's `lookup` to a real cluster."""
    own = ("HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "HELM_PLUGINS", "DOCKER_CONFIG", "TMPDIR")
    return {
        **{name: str(home / "none") for name in own},
        "KUBECONFIG": str(home / "kubeconfig"),
        "KUBECACHEDIR": os.devnull,
        **process.GO_MEMORY_SETTINGS,
    }
