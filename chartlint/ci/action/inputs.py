"""The Action's inputs, and the command line that they stand for."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from chartlint.model.errors import ChartlintError
from chartlint.model.finding import Level

# The options of `chartlint check` that `chartlint diff` does not get, each with the number of its values.
CHECK_ONLY = {
    **dict.fromkeys(("--also", "--baseline", "--fail-on", "--format", "--output", "-o"), 1),
    **dict.fromkeys(("--changed", "--diff", "--fail-on-unchecked", "--fix", "--no-baseline"), 0),
    **dict.fromkeys(("--omit-suppressed", "--only-new", "--explore", "--explore-changed"), 0),
    "--explore-budget": 1,
}


@dataclass(frozen=True)
class ActionInputs:
    paths: tuple[str, ...]
    options: tuple[str, ...]  # of `chartlint check`
    base: str
    only_new: bool
    explore: bool
    upload_sarif: bool
    cache: bool
    diff: bool
    comment: bool
    token: str = field(repr=False)

    @property
    def diff_options(self) -> list[str]:
        options, words = [], iter(self.options)
        for word in words:
            name, has_value, _ = word.partition("=")
            if name not in CHECK_ONLY:
                options.append(word)
            elif CHECK_ONLY[name] and not has_value:
                next(words, None)
        return options

    @classmethod
    def read(cls, text: str) -> "ActionInputs":
        given = {name.lower(): str(value or "").strip() for name, value in json.loads(text).items()}
        options = [f"--fail-on={_choice(given, 'fail-on', *Level, 'never')}"]
        options += [f"--{name}" for name in ("fail-on-unchecked", "allow-unchecked") if _is_on(given, name)]
        options += [f"--{name}={given[name]}" for name in ("config", "deployer") if given[name]]
        for name in ("kube-version", "flux-version"):
            options += [f"--{name}={version}" for version in re.findall(r"[^\s,]+", given[name])]
        try:
            options += shlex.split(given["args"].replace("\\\n", " "))
        except ValueError as error:
            raise ChartlintError(f"the input args cannot be split into words: {str(error).lower()}") from None
        return cls(
            paths=tuple(filter(None, map(str.strip, given["path"].split("\n")))) or (".",),
            options=tuple(options),
            base=given["base"],
            only_new=_is_on(given, "only-new"),
            explore=_is_on(given, "explore"),
            upload_sarif=_is_on(given, "upload-sarif"),
            cache=_is_on(given, "cache"),
            diff=_is_on(given, "diff"),
            comment=_is_on(given, "comment"),
            token=given["token"],
        )


def _is_on(given: Mapping[str, str], name: str) -> bool:
    return _choice(given, name, "false", "true") == "true"


def _choice(given: Mapping[str, str], name: str, *choices: str) -> str:
    """An empty input, for example from an unset variable, means the first choice."""
    if (value := given[name].lower() or choices[0]) not in choices:
        raise ChartlintError(f"the input {name} must be one of {', '.join(choices)}, not {given[name]}")
    return value
