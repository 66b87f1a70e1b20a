"""Masks a Secret's values where they do not look secret: in generators, their files, and patches."""

import re
from dataclasses import dataclass, replace

from chartlint.documents.fragment import SourceSpan
from chartlint.documents.source import Source
from chartlint.model.location import Location
from chartlint.model.secrets import conceal

_LITERALS = re.compile(r"""literals["']?\s*:""", re.I)


@dataclass(frozen=True)
class _Concealing(Source):
    is_value: bool = False

    def stretch(self, start: int, end: int, *, secret: bool = False) -> Location:
        location = super().stretch(start, end, secret=secret)
        if self.is_value:
            return replace(location, snippet=conceal(location.snippet, location.column - 1))
        literals = _LITERALS.search(location.snippet)
        return replace(location, snippet=conceal(location.snippet, literals.end())) if literals else location


def concealing(span: SourceSpan, *, is_value: bool) -> SourceSpan:
    """The same span, with the literals on its line masked. With `is_value`, the span itself is masked too."""
    source = span.source
    return replace(span, source=_Concealing(source.file, source.text, source.member, is_value))
