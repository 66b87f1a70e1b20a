"""What the name of a file or directory suggests. A name counts only together with other evidence."""

import posixpath
import re
from enum import Enum, auto

from chartlint.kustomize.tree import directory_of
from chartlint.workspace.deployed.listing import Listing


class Hint(Enum):
    FIXTURE = auto()
    TEST = auto()
    SAMPLE = auto()
    STARTER = auto()
    RETIRED = auto()


_WORDS = {
    Hint.FIXTURE: {"testdata", "fixture", "golden", "expected", "assert", "e2e"},
    Hint.TEST: {"test", "testing", "testcase", "testsuite", "unittest", "conformance", "acceptance"},
    Hint.SAMPLE: {"example", "sample", "doc", "documentation", "demo", "tutorial"},
    Hint.STARTER: {"starter", "scaffold", "scaffolding", "skeleton", "boilerplate", "template"},
    Hint.RETIRED: {"archive", "archived", "attic", "deprecated", "disabled", "graveyard", "retired", "unused"},
}
# Words that add no meaning: `test-charts` means the same as `test`, but `load-test` may be an application.
_FILLERS = {"case", "chart", "data", "file", "helm", "integration", "manifest", "resource", "suite", "unit", "yaml"}
_AMBIGUOUS = {"test", "testing", "acceptance", "e2e", "demo"}  # environments are called that too
_ENVIRONMENTS = {
    "dev",
    "development",
    "prod",
    "production",
    "prd",
    "staging",
    "stage",
    "stg",
    "qa",
    "uat",
    "preprod",
    "live",
}
_LISTS_OF_ENVIRONMENTS = {"cluster", "env", "environment", "overlay", "stage", "namespace", "tenant"}
_VERSION = re.compile(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})")
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z0-9]+")


def words_of(name: str) -> set[str]:
    """In lower case and singular."""
    return {word.lower().removesuffix("s") for word in _WORD.findall(name)}


def hint_in(name: str) -> Hint | None:
    """What any word of the name suggests."""
    words = words_of(name)
    return next((hint for hint, known in _WORDS.items() if words & known), None)


def other_words(name: str) -> set[str]:
    """The words of the name that are neither hints nor filler words."""
    return words_of(name).difference(_FILLERS, *_WORDS.values())


def hint_of_directory(directory: str, listing: Listing) -> Hint | None:
    name = posixpath.basename(directory)
    hint = hint_in(name)
    if not hint or (other_words(name) and not listing.is_program) or _is_environment(directory, listing):
        return None
    return hint


def _is_environment(directory: str, listing: Listing) -> bool:
    parent = directory_of(directory)
    if _AMBIGUOUS.isdisjoint(_WORD.findall(posixpath.basename(directory))) or (parent == "." and listing.is_program):
        return False
    is_beside_one = any(words_of(name) & _ENVIRONMENTS for name in listing.names_in(parent) if "." not in name)
    return is_beside_one or bool(words_of(posixpath.basename(parent)) & _LISTS_OF_ENVIRONMENTS)


def is_superseded(path: str, listing: Listing) -> bool:
    """Whether its name holds a version, and a sibling's name differs only in holding a later one."""
    name = posixpath.basename(path)
    if not (version := _version_in(name)):
        return False
    pattern = _VERSION.sub("", name)
    siblings = listing.names_in(directory_of(path))
    return any(_version_in(sibling) > version and _VERSION.sub("", sibling) == pattern for sibling in siblings)


def _version_in(name: str) -> tuple[int, ...]:
    found = _VERSION.search(name)
    return tuple(map(int, found.groups())) if found else ()
