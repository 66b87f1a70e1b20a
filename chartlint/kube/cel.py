"""CEL, through cel-cpp. The library is large, so it is an extra, and it is loaded only when an expression is met."""

import re
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any

from chartlint.model.unchecked import Unchecked, UncheckedKind

_EXTENSIONS = ("bindings", "lists", "optional", "sets", "strings", "two-var-comprehensions")
_SYNTAX_ERROR = re.compile(r"<input>:(\d+):(\d+): Syntax error")


@cache
def is_installed() -> bool:
    return find_spec("cel_expr_python") is not None


def not_installed(subject: str) -> Unchecked:
    remedy = "install chartlint with its `cel` extra"
    return Unchecked(subject, "its CEL expressions need a library", remedy, kind=UncheckedKind.UNSUPPORTED)


@lru_cache(maxsize=1024)
def syntax_error(expression: str) -> str:
    """Where the expression does not parse. Empty if it does, or if it is beyond the parser's limits."""
    try:
        _environment().compile(expression, disable_check=True)
    except (RuntimeError, TypeError) as error:
        if found := _SYNTAX_ERROR.search(str(error)):
            return f"line {found[1]}, column {found[2]}"
    return ""


@cache
def _environment() -> Any:
    from cel_expr_python import cel

    config = "extensions:\n" + "".join(f"- name: {name}\n" for name in _EXTENSIONS)
    return cel.NewEnv(config=cel.NewEnvConfigFromYaml(config))
