"""Requests to an API server, in plain JSON.

The kubernetes client logs in and connects. Its typed API objects are not used: they take 100 MB and two seconds.
"""

import json
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import urllib3
from kubernetes.client.configuration import Configuration
from kubernetes.client.rest import RESTClientObject
from kubernetes.config.incluster_config import load_incluster_config
from kubernetes.config.kube_config import list_kube_config_contexts, load_kube_config

from chartlint import __version__
from chartlint.model.data import text_at
from chartlint.model.errors import ChartlintError

Body = dict[str, Any]

SECONDS = 30.0
_PAGE = 200
_WATCH_SECONDS = 60
_CONNECTIONS = 48
_JSON = "application/json"
_METADATA = f"{_JSON};as=PartialObjectMetadata%s;g=meta.k8s.io;v=v1,{_JSON}"


class ApiError(Exception):
    """A failed request. Status 0 means no response. The server's message is omitted: it may quote an object."""

    def __init__(self, status: int, cause: str = "") -> None:
        super().__init__(f"the API server answers {status}" if status else f"the API server does not answer ({cause})")
        self.status = status

    @property
    def is_outage(self) -> bool:
        return self.status not in (403, 404)


class Api:
    def __init__(self, configuration: Configuration, namespace: str = "") -> None:
        configuration.connection_pool_maxsize = _CONNECTIONS
        self._configuration = configuration
        self._pool = RESTClientObject(configuration).pool_manager
        if configuration.host.startswith("https:"):
            _verify_as_kubectl(self._pool.connection_pool_kw)
        self.namespace = namespace or "default"  # the namespace of the kubeconfig's context

    @classmethod
    def of_kubeconfig(cls, file: Path | None, context: str | None = None) -> "Api":
        """Without `file`, use the kubeconfig that kubectl would use."""
        configuration, name = Configuration(), file and str(file)
        try:
            load_kube_config(name, context, configuration, persist_config=False)  # type: ignore[no-untyped-call]
            contexts, current = list_kube_config_contexts(name)  # type: ignore[no-untyped-call]
        except Exception as error:
            # A YAML error quotes its line, which may hold a token.
            cause = str(error) if type(error).__name__ == "ConfigException" else "it does not parse"
            raise ChartlintError(f"{file or 'the kubeconfig'} cannot be used: {cause}") from None
        chosen = next((entry for entry in contexts if entry["name"] == context), current)
        return cls(configuration, text_at(chosen, "context", "namespace"))

    @classmethod
    def of_pod(cls) -> "Api":
        configuration = Configuration()
        try:
            load_incluster_config(configuration)  # type: ignore[no-untyped-call]
        except Exception as error:
            raise ChartlintError(f"the Pod's ServiceAccount cannot be used: {error} Pass --kubeconfig.") from None
        return cls(configuration)

    def get(self, path: str, seconds: float = SECONDS, **query: str) -> Body:
        return self._call("GET", path, query, seconds)

    def post(self, path: str, body: Body, seconds: float = SECONDS) -> Body:
        return self._call("POST", path, {}, seconds, body=json.dumps(body))

    def pages(self, path: str, *, metadata_only: bool = False, **query: str) -> Iterator[Body]:
        query = {"limit": str(_PAGE)} | query
        while True:
            page = self._call("GET", path, query, SECONDS, _METADATA % "List" if metadata_only else _JSON)
            yield page
            query["continue"] = text_at(page, "metadata", "continue")
            if not query["continue"]:
                return

    @contextmanager
    def watch(self, path: str, since: str, *, metadata_only: bool = False, **query: str) -> Iterator[Iterator[Body]]:
        """The watch events. A watch ends after a minute, so that a dead connection is noticed."""
        query |= {"watch": "true", "resourceVersion": since, "allowWatchBookmarks": "true"}
        query |= {"timeoutSeconds": str(_WATCH_SECONDS)}
        with self._open("GET", path, query, _WATCH_SECONDS + 10, _METADATA % "" if metadata_only else _JSON) as stream:
            yield map(json.loads, stream)

    def _call(
        self, method: str, path: str, query: dict[str, str], seconds: float, accept: str = _JSON, body: str = ""
    ) -> Body:
        with self._open(method, path, query, seconds, accept, body) as response:
            answer: Body = json.loads(response.read())
        return answer

    @contextmanager
    def _open(
        self, method: str, path: str, query: dict[str, str], seconds: float, accept: str, body: str = ""
    ) -> Iterator[Any]:
        if seconds <= 0:
            raise ApiError(0, "no time is left")
        url = f"{self._configuration.host.rstrip('/')}{path}?{urlencode(query)}".removesuffix("?")
        headers = {"Accept": accept, "Content-Type": _JSON, "User-Agent": f"chartlint/{__version__}"}
        # Call this for each request, because the call renews an expired token.
        logins: Any = self._configuration.auth_settings()
        headers |= {login["key"]: login["value"] for login in logins.values() if login["value"]}
        limits: dict[str, Any] = {"timeout": urllib3.Timeout(total=seconds), "retries": False, "redirect": False}
        try:
            response = self._pool.urlopen(
                method, url, body=body or None, headers=headers, preload_content=False, **limits
            )
            if response.status >= 300:
                response.drain_conn()
                raise ApiError(response.status)
            try:
                yield response
            finally:
                # A connection that was read to its end is back in the pool by now, and stays open.
                response.close()
                response.release_conn()
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            raise ApiError(0, type(error).__name__) from None


def _verify_as_kubectl(options: dict[str, Any]) -> None:
    """From Python 3.13 the default context demands key identifiers, which older EKS and GKE certificates lack."""
    context = urllib3.util.create_urllib3_context(cert_reqs=options["cert_reqs"])
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    # Remove these from the options, or urllib3 reloads them for each connection while other threads use them.
    ca_file, ca_data, certificate, key = map(options.pop, ("ca_certs", "ca_cert_data", "cert_file", "key_file"))
    try:
        if ca_file or ca_data:
            context.load_verify_locations(ca_file, cadata=ca_data)
        else:
            context.load_default_certs()
        if certificate:
            context.load_cert_chain(certificate, key, password="")
    except OSError:
        raise ChartlintError("the certificates for the API server cannot be used: give them in PEM") from None
    options["ssl_context"] = context


def path_of(api_version: str, plural: str = "", namespace: str = "", name: str = "") -> str:
    """The URL path of a resource. The parts come from manifests, so reject any that could escape the path."""
    group, _, version = api_version.rpartition("/")
    parts = ["apis" if group else "api", group, version, namespace and "namespaces", namespace, plural, name]
    if {".", ".."}.intersection(parts) or any("/" in part for part in parts):
        raise ApiError(404)
    return "".join(f"/{quote(part, safe=':', errors='replace')}" for part in parts if part)
