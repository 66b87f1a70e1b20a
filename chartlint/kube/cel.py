"""CEL, through cel-cpp. The library is large, so it is an extra, and it is loaded only when an expression is met."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import count
from typing import Any

from chartlint.kube.cel_functions import FUNCTIONS
from chartlint.model.data import KeyPath, children, dig, with_texts
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.model.unknown import UNKNOWN, is_unknown, unknowns_in

_EXTENSIONS = ("bindings", "lists", "optional", "sets", "strings", "two-var-comprehensions")
_VARIABLES = ("self", "oldSelf", "object", "oldObject", "params", "request", "namespaceObject", "variables")
_SYNTAX_ERROR = re.compile(r"<input>:(\d+):(\d+): Syntax error")
_MISSING_KEY = re.compile(r'NOT_FOUND: Key not found in map : "([\w./-]+)"')
_CALL = re.compile(r"(\w+)\s*\(")
_MAY_FAIL_ONLY_HERE = {*_CALL.findall(" ".join(FUNCTIONS)), "indexOf", "lastIndexOf", "duration", "timestamp", "format"}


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


def is_supported(expression: str) -> bool:
    """False if it calls a function that chartlint lacks, such as the authorizer."""
    return _compiled(expression) is not None


def evaluate(expression: str, variables: Mapping[str, Any], unknown_fields: Collection[str] = ()) -> Any:
    """None if it has no certain result: it fails, or it may read a value that only the cluster knows."""
    compiled, unknown = _compiled(expression), unknown_fields_in(variables)
    if compiled is None or words(expression) & {*unknown, *unknown_fields}:
        return None
    result = _run(compiled, variables)
    if not unknown:
        return result
    # A comparison of whole maps reads their fields without naming them, so try again with other values there.
    numbers = count()
    other = with_texts(dict(variables), lambda text: f"{UNKNOWN}-{next(numbers)}" if is_unknown(text) else text)
    return result if not isinstance(result, bool) or _run(compiled, other) == result else None


def missing_key(expression: str, variables: Mapping[str, Any], unknown_fields: Collection[str] = ()) -> str:
    """The key for whose lack the expression is certain to fail, as `a.b` does without `has(a.b)`. Else it is empty."""
    compiled, unknown = _compiled(expression), {*unknown_fields_in(variables), *unknown_fields}
    # A function that fails only here could hide the other side of an `||`.
    if compiled is None or words(expression) & unknown or set(_CALL.findall(expression)) & _MAY_FAIL_ONLY_HERE:
        return ""
    try:
        found = _MISSING_KEY.fullmatch(str(compiled.eval(data=variables).value()))
    except RuntimeError:
        return ""
    return found[1] if found else ""


def unknown_fields_in(variables: Mapping[str, Any]) -> set[str]:
    """The names by which an expression can reach an unknown value: its key, and that of the map that holds it."""
    names = set()
    for path in unknowns_in(dict(variables)):
        keys = [step for step in path if isinstance(step, str)]
        is_in_a_struct = keys[-1].isidentifier() and keys[-2:-1] not in (["data"], ["labels"], ["annotations"])
        names.update(keys[-1:] if is_in_a_struct else keys[-2:])
    return names


@lru_cache(maxsize=1024)
def words(expression: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", expression))


def field_read_by(expressions: Sequence[str], value: Any) -> KeyPath:
    """A guess, good enough to point at: the longest path of the value whose keys the expressions all name."""
    named, paths = {word for expression in expressions for word in words(expression)}, [KeyPath()]
    for path in paths:
        paths += [(*path, key) for key, _ in children(dig(value, *path)) if isinstance(key, int) or key in named]
    return max((path for path in paths if not path or isinstance(path[-1], str)), key=len)


def _run(compiled: Any, variables: Mapping[str, Any]) -> Any:
    from cel_expr_python.cel import Type

    try:
        result = compiled.eval(data=variables)
        return None if result.type() in (Type.ERROR, Type.UNKNOWN) else result.plain_value()
    except RuntimeError:  # such as too many iterations
        return None


@lru_cache(maxsize=1024)
def _compiled(expression: str) -> Any:
    try:
        return _environment().compile(expression)
    except (RuntimeError, TypeError):
        return None


@cache
def _environment() -> Any:
    from cel_expr_python import cel

    types = {"list": cel.Type.LIST, "map": cel.Type.MAP} | {
        name: getattr(cel.Type, name.upper()) for name in ("bool", "double", "dyn", "int", "string")
    }
    overloads: dict[str, list[Any]] = {}
    for signature, (result, function) in FUNCTIONS.items():
        start, _, arguments = signature.removesuffix(")").partition("(")
        receiver, _, name = start.rpartition(".")
        parameters = [types[parameter] for parameter in (receiver, *arguments.split(", ")) if parameter]
        overload = cel.Overload(signature, types[result], parameters, bool(receiver), function)
        overloads.setdefault(name, []).append(overload)
    functions = [cel.FunctionDecl(name, forms) for name, forms in overloads.items()]
    config = cel.NewEnvConfigFromYaml("extensions:\n" + "".join(f"- name: {name}\n" for name in _EXTENSIONS))
    return cel.NewEnv(config=config, variables=dict.fromkeys(_VARIABLES, cel.Type.DYN), functions=functions)
