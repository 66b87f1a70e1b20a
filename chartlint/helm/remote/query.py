"""What is asked of a chart repository, and what comes back."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from chartlint.helm.errors import CannotRenderError
from chartlint.model.semver import parse_range, parse_version
from chartlint.model.unchecked import UncheckedKind

ARCHIVE_LIMIT = 20 * 2**20


class Client(Enum):
    """Who fetches the chart. Each follows other rules, which docs/reference/downloads.md lists."""

    HELM = auto()
    HELM_REPOSITORY = auto()  # source-controller, for a HelmChart or for a dependency of a chart in Git
    OCI_REPOSITORY = auto()


@dataclass(frozen=True)
class ChartQuery:
    """As in Flux, `digest` decides if it is set, else a `version` other than `*`, else `tag`."""

    repository: str  # https://, http:// or oci://, without the chart's name
    name: str
    version: str = "*"  # a version or a range
    tag: str = ""
    digest: str = ""
    semver_filter: str = ""  # a regular expression that tags must match to count for a range
    layer_media_type: str = ""
    insecure: bool = False  # the registry speaks plain HTTP
    pass_credentials: bool = False  # the repository's login also goes to the hosts that its index names
    client: Client = Client.HELM

    @property
    def deciding_tag(self) -> str:
        return self.tag if self.version in ("", "*") else ""

    def choose(self, versions: Collection[str]) -> str | None:
        """The exact text, else the highest match; of equal versions, the first."""
        if self.version in versions:
            return self.version
        if not (admitted := parse_range(self.version or "*")):
            raise CannotRenderError(f"{self.version} is neither a version nor a range")
        ordered = newest_first(versions)
        return next((text for text in ordered if (found := parse_version(text)) and admitted.admits(found)), None)


@dataclass(frozen=True)
class Package:
    data: bytes
    version: str  # as the repository lists it. Empty if it was asked for by digest and the manifest does not say
    digest: str  # `sha256:…` of the OCI manifest, or of the archive for an HTTP repository


class NoSuchVersionError(CannotRenderError):
    """`available` is newest first. A mirror's list proves nothing about the repository itself."""

    def __init__(self, wanted: ChartQuery, available: Iterable[str], *, from_mirror: bool = False) -> None:
        self.available = tuple(newest_first(available))
        self.from_mirror = from_mirror
        holder = "the mirror" if from_mirror else "its repository"
        asked = wanted.digest or wanted.deciding_tag or wanted.version or "*"
        if self.available:
            remedy = f"the newest version there is {self.available[0]}"
            reason = f"{holder} has no version of {wanted.name} that matches {asked}"
        else:
            reason, remedy = f"{holder} lists no version of {wanted.name}", "check the chart's name"
        super().__init__(reason, remedy, UncheckedKind.EXTERNAL if from_mirror else UncheckedKind.INVALID)


class PullError(CannotRenderError):
    """The chart is there, and Flux cannot get it. `outcome` has the words of Flux's error."""

    def __init__(self, reason: str, outcome: str, remedy: str, condition: str = "") -> None:
        super().__init__(reason, remedy, UncheckedKind.INVALID)
        self.outcome, self.condition = outcome, condition


def newest_first(versions: Iterable[str]) -> list[str]:
    """Sort versions, and drop texts that are not versions."""
    parsed = {text: version for text in versions if (version := parse_version(text))}
    return sorted(parsed, key=parsed.__getitem__, reverse=True)


def digest_of(data: bytes, like: str = "") -> str:
    algorithm = "sha512" if like.startswith("sha512:") else "sha256"
    return f"{algorithm}:{hashlib.new(algorithm, data).hexdigest()}"
