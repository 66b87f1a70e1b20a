"""The server's key pair, which may be replaced on disk at any time."""

import logging
import ssl
import threading
from pathlib import Path

from chartlint.model.errors import ChartlintError

_log = logging.getLogger(__name__)


class Certificate:
    def __init__(self, certificate: Path, key: Path) -> None:
        self.files = (certificate, key)
        self._lock = threading.Lock()
        try:
            self._seen, self._context = self._contents(), self._load()
        except ssl.SSLError as error:
            cause = "they do not belong together" if error.reason == "KEY_VALUES_MISMATCH" else "give both in PEM"
            raise ChartlintError(f"{certificate} and {key} are no key pair: {cause}, and with no password") from None

    def context(self) -> ssl.SSLContext:
        """For a new connection. While only one of the two files has been replaced, the old pair serves."""
        with self._lock:
            try:
                if (contents := self._contents()) != self._seen:
                    self._seen = contents
                    self._context = self._load()
                    _log.info("certificate reloaded")
            except OSError as error:
                _log.warning("certificate kept", extra={"fields": {"cause": type(error).__name__}})
            return self._context

    def _contents(self) -> list[bytes]:
        return [file.read_bytes() for file in self.files]

    def _load(self) -> ssl.SSLContext:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(*self.files, password="")
        return context
