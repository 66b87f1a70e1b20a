"""What a template's text may do. It is read loosely, to spare renders that could show nothing."""

import re
from collections.abc import Iterator
from functools import lru_cache

from chartlint.model.release import Release
from chartlint.model.resource import Resource

_ACTION = re.compile(r"\{\{(?!-?\s*/\*)(?:[^}]|\}(?!\}))*+")
_CALL = re.compile(r'\b(?:include|template)\s+"([^"]+)"')
_FILE_CALL = re.compile(r'\.Template\.BasePath\s+"(/[^"]+)"')
_VARIABLE = re.compile(r"\$\w+")
_ASSIGNMENT = re.compile(r"^(\{\{-?\s*(?:(?:if|with|range)\s+)?(\$[\w$, ]+):?=.*)", re.M)
_NAME_LINE = re.compile(r"^ {0,4}name:.*", re.M)
_OWN_NAME = re.compile(r"^metadata:.*\n(?:[ {#].*\n)*? +name:", re.M)
_CLOCK = re.compile(r"(?<![\w.$\"-])now\b|\.Release\.Time")
_HASHING = re.compile(r"^.*\b(?:sha\d+|adler32)sum\b.*", re.M)
_DIGEST = re.compile(r"(?=[a-f]{0,3}[0-9])[0-9a-f]{4}")
# A hash of names alone only shortens them.
_CONTENT = re.compile(r"\.Values\b[\w.]*+(?<!Override)(?<![nN]ame)|\.Files|\.Template|\bto(Yaml|(Raw|Pretty)?Json)\b")


def own_code(release: Release, resource: Resource) -> str:
    """The actions of the template that renders the object, one a line."""
    return _code(release.template(resource.origin.file))


def with_helpers(release: Release, code: str, file: str = "") -> Iterator[str]:
    """The code, then that of each helper that it calls at any depth, and of each file beside `file`."""
    yield code
    yield from map(_code, _called(release, code, file))


def conditions(release: Release, resource: Resource) -> str:
    """The code that may decide whether the object is rendered at all."""
    return _behind(release, *_tests_in(release.template(resource.origin.file)))


def name_code(release: Release, resource: Resource) -> str:
    """The code that may make the object's name. A helper may write all of the metadata."""
    text = release.template(resource.origin.file)
    texts = [text] if _OWN_NAME.search(text) else [text, *_called(release, _code(text))]
    named = ((_code("\n".join(_NAME_LINE.findall(each))), each) for each in texts)
    return "\n".join(_behind(release, code, _code(each)) for code, each in named if code)


def asks_which_action(release: Release, resource: Resource) -> bool:
    """Whether an install may render the object while an upgrade does not."""
    return bool(re.search(r"\.Release\.(IsInstall|IsUpgrade|Revision)", conditions(release, resource)))


def subchart_of(resource: Resource) -> tuple[str, ...]:
    """The key under which the values of the object's own chart lie."""
    return tuple(re.findall(r"(?:^|/)charts/([^/]+)", resource.origin.file))


def is_named_by_revision(release: Release, resource: Resource) -> bool:
    return ".Release.Revision" in name_code(release, resource)


def is_named_by_time(release: Release, resource: Resource) -> bool:
    """No render can show it: two of them are moments apart, and two deployments are not."""
    return bool(re.search(r"\d\d", resource.name) and _CLOCK.search(name_code(release, resource)))


def is_named_by_content(release: Release, resource: Resource) -> bool:
    """No variant can show it, since nothing tells which value to change to move a hash."""
    if not _DIGEST.search(resource.name.replace(release.name, "", 1)):
        return False
    code = name_code(release, resource)
    return bool(_CONTENT.search(_behind(release, "\n".join(_HASHING.findall(code)), code)))


@lru_cache(maxsize=16)
def _tests_in(text: str) -> tuple[str, str]:
    """With all the code before the last object. One template may hold megabytes of CRDs, each of which asks."""
    last = f"\n{text}".rfind("\nkind:")
    code = _code(text if last < 0 else text[:last])
    tests = "\n".join(re.findall(r"^\{\{-?\s*(?:else\s+)?(?:if|with|range)\b.*", code, re.M))
    return code if last < 0 else tests, code


@lru_cache(maxsize=64)
def _code(text: str) -> str:
    return "\n".join(action.replace("\n", " ") for action in _ACTION.findall(text))


def _called(release: Release, code: str, file: str = "") -> Iterator[str]:
    pending = [code]
    seen: set[str] = set()
    while pending:
        code = pending.pop()
        for name in sorted({*_CALL.findall(code), *_FILE_CALL.findall(code)} - seen):
            seen.add(name)
            beside = f"{file.rpartition('templates/')[0]}templates{name}"
            yield (text := release.helpers().get(name) or release.template(beside))
            pending.append(_code(text))


def _behind(release: Release, code: str, within: str) -> str:
    """`code`, the actions of `within` that set its variables, and the helpers that those call."""
    assignments = [(action, set(_VARIABLE.findall(names))) for action, names in _ASSIGNMENT.findall(within)]
    used: set[str] = set()
    while more := set(_VARIABLE.findall(code)) - used:
        used |= more
        code += "".join(f"\n{action}" for action, variables in assignments if variables & more)
    return "\n".join(with_helpers(release, code))
