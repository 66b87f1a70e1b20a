"""The server's key pair, which may be replaced on disk at any time."""

import logging
import ssl
from pathlib import Path

from chartlint.model.errors import ChartlintError

_log = logging.getLogger(__name__)


class Certificate:
    def __init__(self, certificate: Path, key: Path) -> None:
        self.files = (certificate, key)
        try:
            self._loaded, self._context = self._contents(), self._load()
        except ssl.SSLError as error:
            cause = "they do not belong together" if error.reason == "KEY_VALUES_MISMATCH" else "give both in PEM"
            raise ChartlintError(f"{certificate} and {key} are not a key pair: {cause}, and with no password") from None

    def listening_context(self) -> ssl.SSLContext:
        """A context that gives each new connection the key pair that is on disk at that time."""

        def choose(connection: ssl.SSLSocket | ssl.SSLObject, _name: str | None, _context: object) -> None:
            connection.context = self._current()

        context = self._load()
        context.sni_callback = choose
        return context

    def _current(self) -> ssl.SSLContext:
        """The old pair stays in use while only one of the two files has been replaced."""
        try:
            if (contents := self._contents()) != self._loaded:
                self._loaded = contents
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
