"""Versions and ranges as Helm reads them. This follows Masterminds/semver v3, including its quirks."""

import re
from dataclasses import dataclass, field
from functools import total_ordering

# Far longer than any real version or range. It limits the time of the unanchored search for hyphen ranges.
MAX_LENGTH = 2048

_IDENTIFIERS = r"[0-9A-Za-z-]++(?:\.[0-9A-Za-z-]++)*+"
_SUFFIXES = rf"(?:-({_IDENTIFIERS}))?+(?:\+({_IDENTIFIERS}))?+"
_VERSION = re.compile(rf"v?([0-9]++)(?:\.([0-9]++))?+(?:\.([0-9]++))?+{_SUFFIXES}")

_SPACE = r"[\t\n\f\r ]"
# Helm's pattern accepts `|` as a digit, so `1||2 - 3` is one hyphen range.
_PART = r"([0-9xX*|]++)"
_BOUND = rf"v?{_PART}(?:\.{_PART})?+(?:\.{_PART})?+{_SUFFIXES}"
_HYPHEN_RANGE = re.compile(rf"{_SPACE}*+(?P<low>{_BOUND}){_SPACE}++-{_SPACE}++(?P<high>{_BOUND}){_SPACE}*+")
_TERM = rf"(!=|>=|=>|<=|=<|~>|[=<>~^]|){_SPACE}*+{_BOUND}"
_TERMS = re.compile(rf"{_SPACE}*+{_TERM}(?:(?:{_SPACE}*+,{_SPACE}*+|{_SPACE}++){_TERM})*+{_SPACE}*+")

_SYNONYMS = {"": "=", "=>": ">=", "=<": "<=", "~>": "~"}
_WILDCARDS = ("", "x", "X", "*")
_UINT64 = 2**64


@total_ordering
@dataclass(frozen=True)
class Version:
    """Ordered by semver precedence. The build takes no part in order, equality or hash."""

    major: int
    minor: int = 0
    patch: int = 0
    prerelease: str = ""
    build: str = field(default="", compare=False)

    def __str__(self) -> str:
        prerelease = f"-{self.prerelease}" if self.prerelease else ""
        build = f"+{self.build}" if self.build else ""
        return f"{self.major}.{self.minor}.{self.patch}{prerelease}{build}"

    def __lt__(self, other: "Version") -> bool:
        return self._precedence() < other._precedence()

    @property
    def numbers(self) -> tuple[int, int, int]:
        return self.major, self.minor, self.patch

    def _precedence(self) -> tuple[tuple[int, int, int], bool, list[tuple[int, str]]]:
        identifiers = [
            (int(part), "") if part.isdecimal() and int(part) < _UINT64 else (_UINT64, part)
            for part in self.prerelease.split(".")
        ]
        return self.numbers, not self.prerelease, identifiers


@dataclass(frozen=True)
class _Term:
    operator: str
    bound: Version
    stated: int  # how many numbers come before the first one that is a wildcard or left out

    def holds(self, version: Version) -> bool:
        bound, stated = self.bound, self.stated
        partial = stated in (1, 2)
        match self.operator:
            case ">=":
                return version >= bound
            case "<":
                return version < bound
            case ">":
                return version.numbers[:stated] > bound.numbers[:stated] if partial else version > bound
            case "<=" if stated == 3:
                return version <= bound
            case "<=":
                length = stated or 2
                return version.numbers[:length] <= bound.numbers[:length]
            case "!=" if partial:
                return not self._shares(version, stated) or (stated == 2 and version.prerelease != bound.prerelease)
            case "!=":
                return version != bound
            case "=" if stated == 3:
                return version == bound
            case "^":
                leading = 1 if bound.major or stated == 1 else 2 if bound.minor or stated == 2 else 3
                return version >= bound and self._shares(version, leading)
            case _:  # a tilde, or equality with a wildcard
                leading = stated if partial else 2 if any(bound.numbers) else 0
                return version >= bound and self._shares(version, leading)

    def lets_prereleases_in(self) -> bool:
        """Whether a prerelease may satisfy this term, where each term decides that for itself."""
        return bool(self.bound.prerelease) or (self.operator == "!=" and self.stated == 3)

    def _shares(self, version: Version, leading: int) -> bool:
        return version.numbers[:leading] == self.bound.numbers[:leading]


@dataclass(frozen=True)
class Range:
    """Alternatives, each a group of terms that must all hold."""

    _groups: tuple[tuple[_Term, ...], ...]

    def admits(self, version: Version, *, prerelease_per_term: bool = False) -> bool:
        """A prerelease needs a group in which some term names a prerelease.

        Before Helm 3.19 every term of the group had to name one: that is `prerelease_per_term`.
        """
        return any(
            all(term.holds(version) for term in group)
            for group in self._groups
            if not version.prerelease or _lets_prereleases_in(group, prerelease_per_term)
        )


def parse_version(text: str) -> Version | None:
    """Parse leniently, as Helm does: `v1.2` is 1.2.0. None if Helm rejects the text."""
    match = _VERSION.fullmatch(text) if len(text) <= MAX_LENGTH else None
    if not match:
        return None
    *parts, prerelease, build = match.groups("")
    return _version([part or "0" for part in parts], prerelease, build)


def parse_range(text: str) -> Range | None:
    """None if Helm rejects the text, as it does the empty string."""
    if len(text) > MAX_LENGTH:
        return None
    groups = []
    for alternative in _HYPHEN_RANGE.sub(r">= \g<low>, <= \g<high> ", text).split("||"):
        if not _TERMS.fullmatch(alternative):
            return None
        terms = [_term(*fields) for fields in re.findall(_TERM, alternative)]
        if not all(terms):
            return None
        groups.append(tuple(filter(None, terms)))
    return Range(tuple(groups))


def _lets_prereleases_in(group: tuple[_Term, ...], per_term: bool) -> bool:
    if per_term:
        return all(term.lets_prereleases_in() for term in group)
    return any(term.bound.prerelease for term in group)


def _term(operator: str, major: str, minor: str, patch: str, prerelease: str, build: str) -> _Term | None:
    parts = [major, minor, patch]
    stated = next((index for index, part in enumerate(parts) if part in _WILDCARDS), 3)
    bound = _version(parts[:stated] + ["0"] * (3 - stated), prerelease, build)
    return _Term(_SYNONYMS.get(operator, operator), bound, stated) if bound else None


def _version(parts: list[str], prerelease: str, build: str) -> Version | None:
    if not all(part.isdecimal() and int(part) < _UINT64 for part in parts):
        return None
    if any(re.fullmatch("0[0-9]+", identifier) for identifier in prerelease.split(".")):
        return None
    major, minor, patch = map(int, parts)
    return Version(major, minor, patch, prerelease, build)


def is_pinned(text: str) -> bool:
    """Whether it names one version. `1.2` does not: it means `1.2.x`."""
    return bool(re.fullmatch(r"v?\d+\.\d+\.\d+([-+].*)?", text) and parse_version(text))
