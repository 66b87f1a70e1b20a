"""Charts from an HTTP repository: an index.yaml, and the archives that it points to."""

import contextlib
import posixpath
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from chartlint.helm.errors import NetworkError
from chartlint.helm.remote import helm_home
from chartlint.helm.remote.addresses import MIRROR_REMEDY, Url
from chartlint.helm.remote.helm_home import basic
from chartlint.helm.remote.index import Listing, listing_in
from chartlint.helm.remote.private_hosts import PrivateHosts
from chartlint.helm.remote.query import (
    ARCHIVE_LIMIT,
    ChartQuery,
    Client,
    NoSuchVersionError,
    Package,
    PullError,
    digest_of,
)
from chartlint.helm.remote.registry import Registry
from chartlint.helm.remote.store import FOREVER, LISTING_SECONDS, THIS_RUN, DownloadStore, Key, OfflineError
from chartlint.model.semver import is_pinned

INDEX_LIMIT = 60 * 2**20
_FLUX_INDEX_LIMIT, _FLUX_CHART_LIMIT = 50 * 2**20, 10 * 2**20


@dataclass(frozen=True)
class Repository:
    url: Url  # ends in a slash
    wanted: ChartQuery
    store: DownloadStore
    private_hosts: PrivateHosts | None

    @classmethod
    def of(cls, wanted: ChartQuery, store: DownloadStore, private_hosts: PrivateHosts | None) -> "Repository":
        url = Url.parse(wanted.repository)
        return cls(replace(url, path=url.path.rstrip("/") + "/"), wanted, store, private_hosts)

    def fetch(self) -> Package:
        max_age = FOREVER if self.store.offline or is_pinned(self.wanted.version) else LISTING_SECONDS
        if cached := self._from_cache(max_age):
            return cached
        if self.store.offline:
            return self._from_helm_cache()
        listing = self._current_listing()
        if not (version := self.wanted.choose(listing)):
            raise NoSuchVersionError(self.wanted, listing)
        return self._package(version, *listing[version])

    def _from_cache(self, seconds: float) -> Package | None:
        entry = self.store.get(self._listing_key, seconds)
        if entry and (version := self.wanted.choose(entry.value)):
            link, digest = entry.value[version]
            if link.startswith("oci://") and self._is_for_flux and not self.store.offline:
                return None  # only a fresh index may give an error
            if link.startswith("oci://") or self.store.get(self._archive_key(link, digest), FOREVER):
                return self._package(version, link, digest)
        return None

    def _from_helm_cache(self) -> Package:
        if not self._saved.name:
            raise OfflineError
        directory = helm_home.repository_cache()
        index = _read_or_empty(directory / f"{self._saved.name}-index.yaml").decode(errors="replace")
        listing = listing_in(index, self.wanted.name) or {}
        if not (version := self.wanted.choose(listing)):
            raise OfflineError
        link, digest = listing[version]
        digest = digest.removeprefix("sha256:")
        # All repositories share these directories, so only the digest identifies an archive.
        for path in (directory / posixpath.basename(link), helm_home.content_cache() / digest[:2] / f"{digest}.chart"):
            if digest.isalnum() and digest_of(data := _read_or_empty(path)) == f"sha256:{digest}":
                return Package(data, version, f"sha256:{digest}")
        raise OfflineError

    def _current_listing(self) -> Listing:
        if not (entry := self.store.get(self._listing_key, THIS_RUN)):
            index = self.store.obtain(("index", self.url.with_query), THIS_RUN, self._download_index, self._is_public)
            if self._is_for_flux and len(index.value) > _FLUX_INDEX_LIMIT:
                raise _too_large("its repository's index", _FLUX_INDEX_LIMIT, "--helm-index-max-size")
            entry = index._replace(value=listing_in(index.value, self.wanted.name))
            if entry.value is None:
                raise self._no_index()
            self.store.put(self._listing_key, entry)
        return dict(entry.value)

    def _download_index(self) -> str:
        url = replace(self.url, path=f"{self.url.path}index.yaml")
        index = self._download(url, INDEX_LIMIT, {"Accept-Encoding": "gzip"}).decode("utf-8-sig", errors="replace")
        if "apiVersion" not in index:  # perhaps a login page, which must not be cached as the index
            raise self._no_index()
        return index

    def _package(self, version: str, link: str, digest: str) -> Package:
        if link.startswith("oci://") and self._is_for_flux:
            reason = f"the index gives an oci:// URL for {self.wanted.name} {version}, which Flux does not follow"
            remedy = f"use the registry {Url.parse(link.replace('oci', 'https', 1)).authority} itself as the source"
            raise PullError(reason, 'unsupported protocol scheme "oci"', remedy, self.store.doubt)
        if link.startswith("oci://"):
            registry = Registry.of(_in_registry(link, version), self.store, self.private_hosts)
            return replace(replace(registry, listed_by=self.url).fetch(), version=version)
        key, download = self._archive_key(link, digest), partial(self._download_archive, link)
        data = self.store.archive(key, download, self._is_public)
        # Helm and Flux accept an archive whose digest differs from the index. The cached one may be stale, so download
        # it again.
        if digest and digest_of(data) != "sha256:" + digest.removeprefix("sha256:").lower():
            data = self.store.archive(key, download, self._is_public, THIS_RUN)
        if self._is_for_flux and len(data) > _FLUX_CHART_LIMIT:
            raise _too_large(f"{self.wanted.name} {version}", _FLUX_CHART_LIMIT, "--helm-chart-max-size")
        return Package(data, version, digest_of(data))

    @property
    def _is_for_flux(self) -> bool:
        return self.wanted.client is not Client.HELM

    @property
    def _listing_key(self) -> Key:
        return ("listing", self.url.with_query, self.wanted.name)

    def _archive_key(self, link: str, digest: str) -> Key:
        return ("archive", self.url.with_query, link, digest)

    def _download_archive(self, link: str) -> bytes:
        url = self.url.join(link)
        if url.origin == self.url.origin and not url.query:
            url = replace(url, query=self.url.query)  # Helm passes a signature in the repository's URL on
        data = self._download(url, ARCHIVE_LIMIT, {})
        if not data.startswith(b"\x1f\x8b"):
            raise NetworkError(f"{self._shown} serves something other than a chart archive", MIRROR_REMEDY)
        return data

    def _download(self, url: Url, limit: int, headers: dict[str, str]) -> bytes:
        from chartlint.helm.remote import web  # urllib3 is slow to import, and cached runs never need it

        passes = self.wanted.pass_credentials or self._saved.pass_credentials
        is_trusted = url.origin == self.url.origin or (passes and url.scheme in ("https", self.url.scheme))
        user = url.user or ((self.url.user or self._saved.user) if is_trusted else None)
        tls = self._saved.tls if is_trusted else self._saved.tls.without_client_certificate()
        client = web.Client(self.url, self.store.shared, self.private_hosts)
        answer = client.send(web.HttpRequest(url, limit, basic(*user) if user else "", tls, headers))
        return web.body_of(answer, self._shown, f"log in with `helm repo add NAME {self._shown} --username USER`")

    def _is_public(self) -> bool:
        """Whether no credentials are used. A URL query may be a signature. A private index makes archives private."""
        return not (self.url.user or self.url.query or self._saved.user or self._saved.tls.cert_file)

    @cached_property
    def _saved(self) -> helm_home.SavedRepository:
        return helm_home.repository_at(self.url)

    @property
    def _shown(self) -> str:
        return str(self.url).rstrip("/")

    def _no_index(self) -> NetworkError:
        return NetworkError(f"{self._shown} serves no readable index.yaml", "check the address")


def _too_large(what: str, limit: int, flag: str) -> PullError:
    reason = f"{what} is larger than the {limit >> 20} MiB that Flux accepts"
    return PullError(reason, "exceeds", f"raise {flag} of source-controller", f"unless {flag} is raised")


def _in_registry(link: str, version: str) -> ChartQuery:
    """An index may point into a registry, as Bitnami's does."""
    repository, _, last = link.rpartition("/")
    name, _, tag = last.partition(":")
    return ChartQuery(repository, name, tag=tag or version)


def _read_or_empty(path: Path) -> bytes:
    with contextlib.suppress(OSError, ValueError):
        return path.read_bytes()
    return b""
