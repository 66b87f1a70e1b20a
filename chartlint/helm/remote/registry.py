"""Charts from an OCI registry: tags, a manifest, and the layer that is the chart."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from chartlint.helm.errors import CannotRenderError, NetworkError, NotFoundError
from chartlint.helm.remote.addresses import MIRROR_REMEDY, Url
from chartlint.helm.remote.helm_home import DOCKER_HUB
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
from chartlint.helm.remote.store import FOREVER, LISTING_SECONDS, THIS_RUN, DownloadStore, Key, OfflineError
from chartlint.kube import go_patterns
from chartlint.model.data import list_at, text_at
from chartlint.model.semver import is_pinned

if TYPE_CHECKING:
    from chartlint.helm.remote.registry_session import RegistrySession

_CHART_LAYERS = ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip")
_SIGNATURE_LAYER = "application/vnd.cncf.helm.chart.provenance.v1.prov"
_SELECT_LAYER = f"set layerSelector to {{mediaType: {_CHART_LAYERS[0]}, operation: copy}}"
# A registry answers 404 for a tag whose type is not accepted, which would pass for a missing version.
_MANIFESTS = (
    "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json, "
    "application/vnd.oci.image.index.v1+json"
)
_JSON_LIMIT = 4 * 2**20
_MOST_PAGES = 200
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*")
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")
_NEXT_PAGE = re.compile(r'<([^<>]+)>\s*;\s*rel="?next')


@dataclass(frozen=True)
class Registry:
    url: Url  # of the registry alone
    path: str  # of the chart within it
    wanted: ChartQuery
    store: DownloadStore
    private_hosts: PrivateHosts | None
    listed_by: Url | None = None  # the HTTP repository whose index points here

    @classmethod
    def of(cls, wanted: ChartQuery, store: DownloadStore, private_hosts: PrivateHosts | None) -> "Registry":
        url = Url.parse(("http" if wanted.insecure else "https") + wanted.repository.removeprefix("oci"))
        path = f"{url.path.strip('/')}/{wanted.name}".lstrip("/")
        if not _NAME.fullmatch(path):
            raise CannotRenderError("its chart's address is not a valid name in a registry", "check the address")
        if url.authority in DOCKER_HUB:
            url, path = replace(url, host=DOCKER_HUB[0]), path if "/" in path else f"library/{path}"
        return cls(Url(url.scheme, url.host, url.port, "/"), path, wanted, store, private_hosts)

    def fetch(self) -> Package:
        wanted = self.wanted
        if wanted.client is Client.OCI_REPOSITORY and "+" in wanted.deciding_tag and not wanted.digest:
            remedy = f"write {wanted.tag.replace('+', '_')}, as Helm pushes it"
            raise PullError(f"no tag can hold the `+` of {wanted.tag}", "failed to determine artifact digest", remedy)
        if exact := wanted.digest or wanted.deciding_tag:
            package = self._package(exact)
        elif wanted.client is Client.HELM_REPOSITORY and is_pinned(wanted.version):
            package = self._package(exact := wanted.version)
        else:
            package = self._pinned() or self._highest(LISTING_SECONDS) or self._highest(THIS_RUN)
        if package:
            return package
        if self.store.offline:
            raise OfflineError
        versions = self._versions(THIS_RUN)
        if not exact and (listed := wanted.choose(self._usable(versions))):
            raise NetworkError(f"{self._shown} lists {listed}, but does not serve it", MIRROR_REMEDY)
        if not (wanted.digest or wanted.deciding_tag) and (listed := wanted.choose(versions)):
            raise self._misspelt(listed.replace("+", "_"))
        raise NoSuchVersionError(wanted, versions)

    def _usable(self, versions: list[str]) -> list[str]:
        """Those that the client considers for a range."""
        if self.wanted.client is Client.HELM_REPOSITORY:
            return [version for version in versions if not version.startswith("v")]
        if self.wanted.client is Client.OCI_REPOSITORY and self.wanted.layer_media_type != _CHART_LAYERS[0]:
            return [version for version in versions if "+" not in version]
        return versions

    def _misspelt(self, tag: str) -> PullError:
        reason = f"Flux does not take the tag {tag} of {self.wanted.name} for {self.wanted.version}"
        if self.wanted.client is Client.OCI_REPOSITORY:
            return PullError(reason, "no match found for semver", _SELECT_LAYER)
        return PullError(reason, "chart pull error", f"ask for exactly {tag.replace('_', '+')}")

    def _pinned(self) -> Package | None:
        """A pinned version needs no list of tags, which is slow to get and which some registries deny."""
        if not is_pinned(self.wanted.version) or self.wanted.semver_filter:
            return None
        # An earlier list may tell how the tag is spelt, as `v1.2.3` for `1.2.3`.
        spelt = (
            self.wanted.choose(self._usable(self._versions(FOREVER)))
            if self.store.get(self._tags_key, FOREVER)
            else None
        )
        try:
            return self._package(spelt or self.wanted.version)
        except OfflineError:
            return None

    def _highest(self, seconds: float) -> Package | None:
        version = self.wanted.choose(self._usable(self._versions(seconds)))
        return self._package(version) if version else None

    def _versions(self, seconds: float) -> list[str]:
        tags = self.store.obtain(self._tags_key, seconds, self._download_tags, self._is_public).value
        return [version for tag in tags if self._passes_filter(tag) and is_pinned(version := tag.replace("_", "+"))]

    def _passes_filter(self, tag: str) -> bool:
        if not self.wanted.semver_filter:
            return True
        if (found := go_patterns.matches(self.wanted.semver_filter, tag)) is None:
            raise CannotRenderError("its semverFilter cannot be evaluated", "write it as a Go regular expression")
        return found

    def _package(self, reference: str, *, is_child: bool = False) -> Package | None:
        """None if the registry has no such tag or digest. A tag cannot hold `+`, so Helm writes `_`."""
        tag = reference.replace("+", "_")
        is_digest, version = bool(_DIGEST.fullmatch(tag)), tag.replace("_", "+")
        if not is_digest and not _TAG.fullmatch(tag):
            raise CannotRenderError(f"{reference} is neither a tag nor a digest")
        key = ("manifest", self.url.origin, self.path, tag)
        seconds = FOREVER if is_digest or is_pinned(version) else LISTING_SECONDS
        # A missing tag is cached for one run only.
        download = partial(self._download_manifest, tag)
        found = self.store.obtain(key, seconds, download, self._is_public).value
        if not (found := found or self.store.obtain(key, THIS_RUN, download, self._is_public).value):
            return None
        digest, manifest = found
        if child := text_at(manifest, "manifests", 0, "digest"):  # an image index
            package = self._package(child, is_child=True) if _DIGEST.fullmatch(child) and not is_child else None
            return package and Package(package.data, version if is_pinned(version) else package.version, digest)
        layer = self._layer_in(manifest)
        layer_key = ("layer", layer, self.url.origin, self.path)
        data = self.store.archive(layer_key, partial(self._download_layer, layer), self._is_public)
        if not is_pinned(version):
            version = text_at(manifest, "annotations", "org.opencontainers.image.version") or ("" if is_digest else tag)
        return Package(data, version, digest)

    def _layer_in(self, manifest: Any) -> str:
        layers = list_at(manifest, "layers")
        types = (self.wanted.layer_media_type,) if self.wanted.layer_media_type else _CHART_LAYERS
        fitting = [layer for layer in layers if text_at(layer, "mediaType") in types]
        if self.wanted.client is Client.OCI_REPOSITORY and layers:
            self._check_layers(layers, fitting)
        digest = text_at(fitting if fitting or self.wanted.layer_media_type else layers, 0, "digest")
        if not _DIGEST.fullmatch(digest):
            raise CannotRenderError(f"{self._shown} has no layer of the type {types[0]}", "check the address")
        return digest

    def _check_layers(self, layers: list[Any], fitting: list[Any]) -> None:
        """With no layerSelector, an OCIRepository takes the first layer. `helm push` sorts them by digest."""
        if (media_type := self.wanted.layer_media_type) and not fitting:
            reason, outcome = f"{self._shown} has no layer of the type {media_type}", "failed to find layer"
            raise PullError(reason, outcome, _SELECT_LAYER, self.store.doubt)
        if not media_type and text_at(layers, 0, "mediaType") == _SIGNATURE_LAYER:
            reason = f"the first layer of {self._shown} is the chart's signature, and Flux takes that for the chart"
            raise PullError(reason, "requires gzip-compressed body", _SELECT_LAYER, self.store.doubt)

    def _download_tags(self) -> list[str]:
        tags: list[str] = []
        page = self._endpoint("tags/list?n=1000")
        for _ in range(_MOST_PAGES):
            answer = self._session.get(page, _JSON_LIMIT)
            if answer.status == 404:
                raise NotFoundError(f"{self._shown} is not found", "check the address and your login")
            listed = list_at(self._session.json_of(answer, "tags"), "tags")
            tags += [tag for tag in listed if isinstance(tag, str) and _TAG.fullmatch(tag)]
            if not (following := _NEXT_PAGE.search(answer.headers.get("Link", ""))):
                return tags
            page = answer.url.join(following[1])
        raise CannotRenderError(f"{self._shown} has more than {_MOST_PAGES} pages of tags", "pin the version")

    def _download_manifest(self, reference: str) -> list[Any] | None:
        answer = self._session.get(self._endpoint(f"manifests/{reference}"), _JSON_LIMIT, _MANIFESTS)
        if answer.status == 404:
            return None
        manifest = self._session.json_of(answer, "layers", "manifests")
        promised = reference if _DIGEST.fullmatch(reference) else answer.headers.get("Docker-Content-Digest", "")
        return [self._verified(answer.body, promised), manifest]

    def _download_layer(self, digest: str) -> bytes:
        data = self._session.body_of(self._session.get(self._endpoint(f"blobs/{digest}"), ARCHIVE_LIMIT))
        self._verified(data, digest)
        return data

    def _verified(self, data: bytes, promised: str) -> str:
        digest = digest_of(data, like=promised)
        if promised and digest != promised:
            raise NetworkError(f"what {self._shown} serves does not match its digest", MIRROR_REMEDY)
        return digest

    def _is_public(self) -> bool:
        return not self._session.has_used_login

    def _endpoint(self, path: str) -> Url:
        return self.url.join(f"/v2/{self.path}/{path}")

    @cached_property
    def _session(self) -> "RegistrySession":
        from chartlint.helm.remote import web
        from chartlint.helm.remote.registry_session import RegistrySession  # cached runs never need urllib3

        return RegistrySession(
            self.url, self.path, web.Client(self.listed_by or self.url, self.store.shared, self.private_hosts)
        )

    @property
    def _tags_key(self) -> Key:
        return ("tags", self.url.origin, self.path)

    @property
    def _shown(self) -> str:
        return f"oci://{self.url.authority}/{self.path}"
