"""Go's YAML and JSON errors in plain words, which are the same for each Helm and quote no value."""

import re

_PREAMBLE = re.compile(r"^(error [^:]+: |while decoding JSON: |yaml: |json: |line \d+: )+")
_WRONG_TYPE = re.compile(r"cannot unmarshal (\w+).* into Go (?:struct field \w*\.?(\S+)|value) of type (\S+)")
_NOUNS = {"array": "a list", "object": "a map", "string": "a string", "number": "a number", "bool": "a boolean"}
# These Go errors quote the input, and their usual cause is an unquoted password.
_QUOTING = {
    "unknown anchor": "a value that starts with `*` must be quoted",
    "anchor ": "an anchor contains itself",
    "invalid map key": "a value that starts with `{` or `[` must be quoted",
    "unsupported map key": "a key is empty, or is no string",
    "cannot decode": "a value that starts with `!` must be quoted",
}


def plain_decoding_error(error: str) -> str:
    cause = _PREAMBLE.sub("", error)
    if wrong := _WRONG_TYPE.match(cause):
        found, field, go_type = wrong.groups()
        wanted = "a list" if go_type.startswith("[]") else _NOUNS.get(go_type, "a map")
        return f"{field or 'a document'} holds {_NOUNS.get(found, found)} where {wanted} belongs"
    return next((words for start, words in _QUOTING.items() if cause.startswith(start)), cause)
