"""Recognizes the API server by the webhook's secret URL path. On managed clusters it sends no client certificate."""

import asyncio
import hashlib
from urllib.parse import urlsplit

from chartlint.live.informer import Informer, WatchedKind
from chartlint.live.inventory import ExpiringCache
from chartlint.model.data import list_at, text_at

CONFIGURATION = "ValidatingWebhookConfiguration"
DEFAULT_PATH = "/validate"
# When the path changes, an API server may see that before or after this process does.
_NEW_PATH_SECONDS, _OLD_PATH_SECONDS = 0.25, 5


def configuration_named(name: str) -> WatchedKind:
    return WatchedKind(
        "admissionregistration.k8s.io", CONFIGURATION, "validatingwebhookconfigurations", "v1", only_named=name
    )


class Callers:
    """Reads the path from the webhook configuration, so a new path needs no restart."""

    def __init__(self, configuration: Informer | None) -> None:
        self._configuration = configuration
        self._paths = ExpiringCache[bool](_OLD_PATH_SECONDS)

    async def may_call(self, path: str) -> bool:
        if not self._configuration:
            return path == DEFAULT_PATH
        if self._is_configured(self._configuration, path):
            return True
        await asyncio.sleep(_NEW_PATH_SECONDS)
        return self._is_configured(self._configuration, path)

    def _is_configured(self, configuration: Informer, path: str) -> bool:
        for resource in configuration.objects():
            for webhook in list_at(resource.body, "webhooks"):
                url = urlsplit(text_at(webhook, "clientConfig", "url"))
                self._paths.put(_digest(text_at(webhook, "clientConfig", "service", "path") or url.path), True)
        return bool(self._paths.get(_digest(path)))


def _digest(path: str) -> bytes:
    """Digests are compared in place of paths, so that response times do not leak the path."""
    return hashlib.sha256(path.encode(errors="replace")).digest()
