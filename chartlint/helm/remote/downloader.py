"""Getting a chart's package from its repository, or from what earlier runs have kept."""

import os
from dataclasses import dataclass, field
from functools import cached_property

from chartlint.helm.remote.store import Store
from chartlint.helm.remote.wanted import NoSuchVersionError, Package, Wanted

__all__ = ["Downloader", "NoSuchVersionError", "Package", "Wanted"]


@dataclass(frozen=True)
class Downloader:
    """Make one a run: its copies in worker processes share what they learn, such as that a host is down."""

    offline: bool
    use_cache: bool
    _run: str = field(default_factory=lambda: os.urandom(8).hex(), compare=False)

    def fetch(self, wanted: Wanted) -> Package:
        """Raises NoSuchVersionError only on the server's word in this run, and CannotRenderError for all else."""
        from chartlint.helm.remote.registry import Registry  # most runs download nothing
        from chartlint.helm.remote.repository import Repository

        if wanted.repository.startswith("oci://"):
            return Registry.of(wanted, self._store).fetch()
        return Repository.of(wanted, self._store).fetch()

    @cached_property
    def _store(self) -> Store:
        return Store(self.offline, self.use_cache, self._run)
