"""Telling the API server from other callers. On managed clusters it sends no certificate, but it knows the path."""

import asyncio
import hashlib
from urllib.parse import urlsplit

from chartlint.live.expiring import Expiring
from chartlint.live.informer import Informer, WatchedKind
from chartlint.model.data import list_at, text_at

CONFIGURATION = "ValidatingWebhookConfiguration"
DEFAULT_PATH = "/validate"
# When the path changes, an API server may hear of that before or after this process does.
_NEW_PATH_SECONDS, _OLD_PATH_SECONDS = 0.25, 5


def configuration_named(name: str) -> WatchedKind:
    return WatchedKind(
        "admissionregistration.k8s.io", CONFIGURATION, "validatingwebhookconfigurations", "v1", only_named=name
    )


class Callers:
    """The path is read where the API server reads it, so a chart that is rendered anew needs no restart."""

    def __init__(self, configuration: Informer | None) -> None:
        self._configuration = configuration
        self._paths: Expiring[bool] = Expiring(_OLD_PATH_SECONDS)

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
    """Compared in place of the path, so that the time taken tells nothing of it."""
    return hashlib.sha256(path.encode(errors="replace")).digest()
