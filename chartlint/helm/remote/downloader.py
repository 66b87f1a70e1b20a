"""Getting a chart's package from its repository, or from what earlier runs have kept."""

from dataclasses import dataclass, field
from functools import cached_property

from chartlint.helm.remote.private_hosts import PrivateHosts
from chartlint.helm.remote.query import ChartQuery, Package
from chartlint.helm.remote.store import DownloadStore, SharedState


@dataclass(frozen=True)
class Downloader:
    offline: bool
    use_cache: bool
    shared: SharedState = field(default_factory=SharedState, compare=False)
    private_hosts: PrivateHosts | None = None  # None allows all of them

    def fetch(self, wanted: ChartQuery) -> Package:
        """Raises `NoSuchVersionError` only if the server says so in this run, otherwise `CannotRenderError`."""
        from chartlint.helm.remote.registry import Registry  # most runs download nothing
        from chartlint.helm.remote.repository import Repository

        if wanted.repository.startswith("oci://"):
            return Registry.of(wanted, self._store, self.private_hosts).fetch()
        return Repository.of(wanted, self._store, self.private_hosts).fetch()

    @cached_property
    def _store(self) -> DownloadStore:
        return DownloadStore(self.offline, self.use_cache, self.shared)
