"""A Secret's values in places that do not look like one: generators, their files, and patches."""

import re
from dataclasses import dataclass, replace

from chartlint.documents.fragment import Spot
from chartlint.documents.source import Source
from chartlint.model.location import Place
from chartlint.model.secrets import conceal

_LITERALS = re.compile(r"""literals["']?\s*:""", re.I)


@dataclass(frozen=True)
class _Concealing(Source):
    is_value: bool = False

    def stretch(self, start: int, end: int, *, secret: bool = False) -> Place:
        place = super().stretch(start, end, secret=secret)
        if self.is_value:
            return replace(place, snippet=conceal(place.snippet, place.column - 1))
        literals = _LITERALS.search(place.snippet)
        return replace(place, snippet=conceal(place.snippet, literals.end())) if literals else place


def concealing(spot: Spot, *, is_value: bool) -> Spot:
    """The same, but that its line is quoted without the literals on it, and with `is_value` without the spot itself."""
    source = spot.source
    return replace(spot, source=_Concealing(source.file, source.text, source.member, is_value))
