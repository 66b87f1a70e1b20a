"""What a template's text may do. It is read loosely, to spare renders that could show nothing."""

import re
from collections.abc import Iterator

from chartlint.model.release import Release
from chartlint.model.resource import Resource

_ACTION = re.compile(r"\{\{(?!-?\s*/\*)(?:[^}]|\}(?!\}))*+")
_CALL = re.compile(r'\b(?:include|template)\s+"([^"]+)"')
_FILE_CALL = re.compile(r'\.Template\.BasePath\s+"(/[^"]+)"')
_VARIABLE = re.compile(r"\$\w+")


def own_code(release: Release, resource: Resource) -> str:
    """The actions of the template that renders the object, one a line."""
    return _code(release.template(resource.origin.file))


def with_helpers(release: Release, code: str, file: str = "") -> Iterator[str]:
    """The code, then that of each helper that it calls at any depth, and of each file beside `file`."""
    pending = [code]
    seen: set[str] = set()
    while pending:
        yield (code := pending.pop())
        for name in {*_CALL.findall(code), *_FILE_CALL.findall(code)} - seen:
            seen.add(name)
            beside = f"{file.rpartition('templates/')[0]}templates{name}"
            pending.append(_code(release.helpers().get(name) or release.template(beside)))


def conditions(release: Release, resource: Resource) -> str:
    """The code that may decide whether the object is rendered at all."""
    text = release.template(resource.origin.file)
    kinds = list(re.finditer(r"^kind:", text, re.M))
    code = _code(text[: kinds[-1].start()] if kinds else text)
    tests = "\n".join(re.findall(r"^\{\{-?\s*(?:else\s+)?(?:if|with|range)\b.*", code, re.M))
    return "\n".join(with_helpers(release, _with_variables(tests, code) if kinds else code))


def name_code(release: Release, resource: Resource) -> str:
    """The code that may make the object's name."""
    text = release.template(resource.origin.file)
    lines = "\n".join(re.findall(r"^ {1,4}name:.*", text, re.M))
    return "\n".join(with_helpers(release, _with_variables(_code(lines), _code(text))))


def is_named_by_revision(release: Release, resource: Resource) -> bool:
    return ".Release.Revision" in name_code(release, resource)


def _code(text: str) -> str:
    return "\n".join(action.replace("\n", " ") for action in _ACTION.findall(text))


def _with_variables(code: str, within: str) -> str:
    """`code`, and the actions of `within` that set its variables."""
    assignments = re.findall(r"^\{\{-?\s*(\$\w+)\s*:?=(.*)", within, re.M)
    used: set[str] = set()
    while more := set(_VARIABLE.findall(code)) - used:
        used |= more
        code += "".join(f"\n{expression}" for variable, expression in assignments if variable in more)
    return code
