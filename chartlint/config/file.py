"""One of chartlint's own files, read so that every error names its line."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from chartlint.documents.reader import Document, read_all, repeated_key
from chartlint.documents.text import YamlError, decode
from chartlint.model.data import KeyPath, children, dig, dotted
from chartlint.model.errors import ChartlintError
from chartlint.system.paths import read_bounded

FORMAT_VERSION = 1
_NOUNS = {"array": "a list", "object": "a map", "string": "a text", "boolean": "true or false"}
# Flags that people write as config keys, and the correct key for each.
_KEPT_ELSEWHERE = {
    "kubeversion": "target.kubernetes",
    "fluxversion": "target.flux",
    "helmversion": "target.helm",
    "values": "overrides[].values",
}


def schema_text(name: str) -> str:
    return Path(__file__).with_name(f"{name}.schema.json").read_text(encoding="utf-8")


def did_you_mean(written: object, choices: Iterable[str]) -> str:
    """A suggestion to append to a message, or nothing."""
    by_letters = {_letters(name): name for name in choices}
    near = get_close_matches(_letters(str(written)), by_letters, 1, 0.7)
    return f"; did you mean {by_letters[near[0]]}?" if near else ""


def _letters(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


@dataclass(frozen=True)
class ConfigFile:
    name: str  # what errors call the file
    text: str
    document: Document

    @classmethod
    def read(cls, path: Path, name: str = "") -> "ConfigFile":
        """The file must be a map, in a format version that this release can read."""
        name = name or os.path.relpath(path)
        if path.exists() and not path.is_file():
            raise ChartlintError(f"{name}: it is not a regular file")
        try:
            text = decode(read_bounded(path))
            documents = read_all(text)
        except OSError as error:
            raise ChartlintError(f"{name}: {error.strerror}") from None
        except YamlError as error:
            raise ChartlintError(f"{name}:{error.line}: {error.cause}") from None
        if not documents:
            raise ChartlintError(f"{name}:1: it is empty; open it with `version: {FORMAT_VERSION}`")
        if documents[1:]:
            raise cls(name, text, documents[1]).error((), "a second document starts here; write only one")
        config_file = cls(name, text, documents[0])
        config_file._check_version()
        return config_file

    def line_of(self, path: KeyPath) -> str:
        """With the file's name."""
        position = self.document.nearest(path)
        return f"{self.name}:{(position.key or position.value).line}"

    def error(self, path: KeyPath, message: str) -> ChartlintError:
        return ChartlintError(f"{self.line_of(path)}: {message}")

    def data(self, schema_name: str, is_typed: Callable[[KeyPath], bool]) -> dict[str, Any]:
        """The content, validated against its schema. A scalar is read as text, except where `is_typed`."""
        from jsonschema import Draft202012Validator

        self._check_keys_are_distinct()
        data: dict[str, Any] = self._as_written(self.document.value, (), is_typed)
        errors = Draft202012Validator(json.loads(schema_text(schema_name))).iter_errors(data)
        # A mistyped key is also reported as missing. The error about its spelling helps more.
        for error in sorted(errors, key=lambda error: (error.validator == "required", error.json_path)):
            raise self.error(*_explained(error))
        return data

    def texts(self, data: Any, *path: str | int) -> Iterator[tuple[KeyPath, str]]:
        """The items of a list. A single text counts as a list of one."""
        value = dig(data, *path)
        if isinstance(value, str):
            return iter([(path, value)])
        return (((*path, index), item) for index, item in children(value))

    def _check_version(self) -> None:
        if not isinstance(top := self.document.value, dict):
            raise self.error((), f"it must be a map that opens with `version: {FORMAT_VERSION}`")
        if "version" not in top:
            raise self.error((), f"its format version is missing; open it with `version: {FORMAT_VERSION}`")
        version = str(top["version"]).removesuffix(".0")
        if version.isdecimal() and version.lstrip("0") not in ("", str(FORMAT_VERSION)):
            reason = f"its format version is {version}, and this chartlint reads up to {FORMAT_VERSION}"
            raise self.error(("version",), f"{reason}; upgrade chartlint")
        if version != str(FORMAT_VERSION):
            raise self.error(("version",), f"version is that of the file's format; write `version: {FORMAT_VERSION}`")

    def _check_keys_are_distinct(self) -> None:
        """Keeping the last of two equal keys, as Kubernetes does, would lose settings without a warning."""
        if repeat := repeated_key(self.text):
            raise ChartlintError(f"{self.name}:{repeat[0]}: {repeat[1]} is given twice; join the two")

    def _as_written(self, value: Any, path: KeyPath, is_typed: Callable[[KeyPath], bool]) -> Any:
        """YAML reads `1.30` as 1.3 and `off` as false. A key whose entries are all commented out is left out."""
        if path == ("version",):
            return FORMAT_VERSION
        if is_typed(path):
            return value
        if isinstance(value, list):
            return [self._as_written(item, (*path, index), is_typed) for index, item in enumerate(value)]
        if isinstance(value, dict):
            kept = ((key, child) for key, child in value.items() if child is not None or path[-1:] == ("rules",))
            return {key: self._as_written(child, (*path, key), is_typed) for key, child in kept}
        if isinstance(value, bool | int | float):
            span = self.document.nearest(path).value
            return self.text[span.start : span.end].split()[-1]  # past an anchor or a tag
        return value


def _explained(error: Any) -> tuple[KeyPath, str]:
    path: KeyPath = tuple(error.absolute_path)
    field, wanted = dotted(path), error.validator_value
    match error.validator:
        case "additionalProperties":
            keys = list(error.schema["properties"])
            key = next(key for key in error.instance if key not in keys)
            other_key = _KEPT_ELSEWHERE.get(_letters(str(key))) if "target" in keys else None
            hint = did_you_mean(key, keys) or f"; the keys here are {', '.join(keys)}"
            if other_key:
                hint = f"; it belongs at {other_key}"
            return (*path, key), f"{dotted((*path, key))} is not a known key{hint}"
        case "required":
            return path, f"{dotted((*path, next(key for key in wanted if key not in error.instance)))} is missing"
        case "enum":
            return path, f"{field} must be one of {', '.join(wanted)}{did_you_mean(error.instance, wanted)}"
        case "type":
            types = [wanted] if isinstance(wanted, str) else wanted
            return path, f"{field} must be {' or '.join(_NOUNS[name] for name in types if name in _NOUNS)}"
        case "minLength" | "minItems" | "minProperties":
            return path, f"{field} is empty"
        case _:
            key = (error.instance,) if "propertyNames" in error.schema_path else ()
            return (*path, *key), f"{dotted((*path, *key))} must be written like {error.schema['examples'][0]}"
