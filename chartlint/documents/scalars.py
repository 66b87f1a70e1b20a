"""What a scalar means: typed as go-yaml v2 types it, then written as JSON by sigs.k8s.io/yaml."""

import base64
import math
import re
import struct

Scalar = str | int | float | bool | None

TAG_PREFIX = "tag:yaml.org,2002:"

_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(["y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"], True),
    **dict.fromkeys(["n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"], False),
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys([".nan", ".NaN", ".NAN"], math.nan),
    **dict.fromkeys([".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF"], math.inf),
    **dict.fromkeys(["-.inf", "-.Inf", "-.INF"], -math.inf),
}
_INTEGERS = (
    (re.compile(r"([-+]?)([1-9][0-9]{0,19}|0)"), 10),
    (re.compile(r"([-+]?)0[oO]?([0-7]+)"), 8),
    (re.compile(r"([-+]?)0[xX]([0-9a-fA-F]+)"), 16),
    (re.compile(r"([-+]?)0[bB]([01]+)"), 2),
    (re.compile(r"0b([-+])([01]+)"), 2),
)
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?")
_DIGITS = r"[0-9]++(?:_[0-9]++)*+"
_FRACTION = re.compile(rf"\.{_DIGITS}(?:[eE][-+]?{_DIGITS})?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_TYPES = {f"{TAG_PREFIX}null": type(None), f"{TAG_PREFIX}bool": bool, f"{TAG_PREFIX}int": int}
_INT64 = 2**63


def resolve_plain(text: str) -> Scalar:
    """The meaning of a scalar with no quotes and no tag."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    number = _number(text)
    return text if number is None else number


def resolve_tagged(text: str, tag: str) -> Scalar:
    """Raises ValueError if the text is not what the tag says. A tag that Go does not know gives a string."""
    if tag == f"{TAG_PREFIX}binary":
        data = base64.b64decode(re.sub("[\r\n]", "", text), validate=True)
        return without_surrogates(data.decode(errors="surrogateescape"))
    if tag == f"{TAG_PREFIX}timestamp" and not _DATE.match(text):
        raise ValueError(tag)
    value = resolve_plain(text)
    if tag == f"{TAG_PREFIX}float":
        if type(value) is float or (type(value) is int and value < _INT64):
            return float(value)
        raise ValueError(tag)
    if tag not in _TYPES:
        return text
    if type(value) is not _TYPES[tag]:
        raise ValueError(tag)
    return value


def json_number(number: float) -> int | float | None:
    """Go writes a whole float with no point, so `replicas: 1.0` arrives as an integer. None if JSON cannot hold it."""
    if not math.isfinite(number):
        return None
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number


def json_key(key: Scalar) -> str | None:
    """The string that a key becomes. None for keys that Go rejects: null, and integers beyond int64."""
    if isinstance(key, bool):
        return "true" if key else "false"
    if isinstance(key, float):
        return _float_key(key)
    if isinstance(key, int):
        return str(key) if key < _INT64 else None
    return key


def without_surrogates(text: str) -> str:
    """Go's JSON puts U+FFFD for each byte or escape that is not a character."""
    return _SURROGATE.sub("\ufffd", text)


def _number(text: str) -> int | float | None:
    if text[0] == "." and not _FRACTION.fullmatch(text):
        return None
    bare = text.replace("_", "")
    for pattern, base in _INTEGERS:
        if match := pattern.fullmatch(bare):
            sign, digits = match.groups()
            integer = int(sign + digits, base)
            if -_INT64 <= integer < (_INT64 if sign else 2 * _INT64):
                return integer
    if _FLOAT.fullmatch(bare) and math.isfinite(number := float(bare)):
        return number
    return None


def _float_key(number: float) -> str:
    """Go's `%g` with the fewest digits that tell one 32-bit float from the others."""
    single = _single_precision(number)
    if not math.isfinite(single):
        return {"inf": ".inf", "-inf": "-.inf", "nan": ".nan"}[str(single)]
    candidates = (f"{single:.{decimals}e}" for decimals in range(9))
    shortest = next(text for text in candidates if _single_precision(float(text)) == single)
    exponent = int(shortest.partition("e")[2])
    return repr(float(shortest)).removesuffix(".0") if -4 <= exponent < 6 else shortest


def _single_precision(number: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)
