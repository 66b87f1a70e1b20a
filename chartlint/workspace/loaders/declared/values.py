"""The values of a declared release, and where each was written."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from chartlint.documents.fragment import SourceSpan, fragments_of
from chartlint.documents.reader import read_all
from chartlint.documents.source import Source
from chartlint.documents.text import LimitError, YamlError
from chartlint.helm.values import Layer
from chartlint.model.data import KeyPath, as_text, has, leaves
from chartlint.model.location import Location
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.secrets import conceal
from chartlint.model.unknown import is_unknown
from chartlint.model.values import merged, with_value
from chartlint.workspace.loaders.objects import SourceObject

_ANCHOR = re.compile(r"(?:^|[\s\[{,])&[^\s&]")


@dataclass(frozen=True)
class ValuesOrigin:
    """The values that one place gives."""

    data: dict[str, Any]
    span: Callable[[KeyPath], SourceSpan]
    holder: SourceObject  # the object that has them, or that names their file
    is_secret: bool = False
    file: str = ""  # for a values file, its path in the repository

    @property
    def layer(self) -> Layer:
        return Layer(self.data, self._location)

    def has_anchor(self, path: KeyPath) -> bool:
        return bool(_ANCHOR.search(self.span(path).text))

    def _location(self, path: KeyPath) -> Location:
        location = self.span(path).location
        return replace(location, snippet=conceal(location.snippet, location.column - 1)) if self.is_secret else location


@dataclass
class ReleaseValues:
    data: dict[str, Any] = field(default_factory=dict)
    origins: list[ValuesOrigin] = field(default_factory=list)  # the last wins
    hidden: list[str] = field(default_factory=list)  # objects and files that may set any value
    error: BuildError | None = None  # the first reason why the deployer cannot read them
    _below_hidden: int = 0  # how many of the origins those can override

    @property
    def secrets(self) -> frozenset[str]:
        texts = (leaf for origin in self.origins if origin.is_secret for _, leaf in leaves(origin.data))
        return frozenset(as_text(text) for text in texts if not isinstance(text, bool) and not is_unknown(text))

    @property
    def above_hidden(self) -> dict[str, Any]:
        """The values that win over the hidden ones."""
        return merged(*(origin.data for origin in self.origins[self._below_hidden :]))

    def origin_of(self, path: KeyPath) -> ValuesOrigin | None:
        return next((origin for origin in reversed(self.origins) if has(origin.data, path)), None)

    def add(self, origin: ValuesOrigin) -> None:
        self.origins.append(origin)
        self.data = merged(self.data, origin.data)

    def read(self, source: Source, holder: SourceObject, file: str, name: str) -> list[ValuesOrigin]:
        """The documents of a values file, to be added. If it has none to give, this records why."""
        found = _values_in(source, holder, file)
        if found is None:
            self.hide(name)
        elif isinstance(found, BuildError):
            self.fail(found)
        return found if isinstance(found, list) else []

    def fail(self, error: BuildError) -> None:
        self.error = self.error or error

    def assign(self, path: KeyPath, value: Any, holder: SourceObject, at: KeyPath, *, is_secret: bool = False) -> None:
        """As `--set` does, which can change one item of a list. `at` is the field of `holder` that asks for it."""
        self.origins.append(ValuesOrigin(with_value({}, path, value), partial(_span_at, holder, at), holder, is_secret))
        self.data = with_value(self.data, path, value)

    def hide(self, name: str) -> None:
        """Records values that the repository does not show."""
        self.hidden.append(name)
        self._below_hidden = len(self.origins)


def _values_in(source: Source, holder: SourceObject, file: str) -> list[ValuesOrigin] | BuildError | None:
    """The documents of a values file, or why Helm rejects it. None if they cannot be known."""
    try:
        documents = source.documents or read_all(source.text)
    except LimitError:
        return None
    except YamlError as error:
        message = f"its values file {source.file} is not valid YAML ({error.cause})"
        return BuildError(BuildErrorKind.BUILD, message, (source.syntax_error(error),))
    for index, document in enumerate(documents):
        if not isinstance(document.value, dict):
            location = source.field((), index, secret=True)
            return BuildError(BuildErrorKind.BUILD, f"its values file {source.file} is not a map", (location,))
    if any(has(document.value, ("sops", "mac")) for document in documents):
        return None
    return [ValuesOrigin(fragment.value, fragment.span, holder, file=file) for fragment in fragments_of(source)]


def embedded_span(holder: SourceObject, field: KeyPath, path: KeyPath) -> SourceSpan:
    """For values that are written as YAML inside a string."""
    span = holder.span(field)
    fragments = span.embedded()
    return fragments[0].span(path) if fragments else span


def _span_at(holder: SourceObject, at: KeyPath, _path: KeyPath) -> SourceSpan:
    return holder.span(at)
