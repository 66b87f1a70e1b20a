"""Amounts such as `500m` and `2Gi`."""

import re
from decimal import Decimal
from typing import Any

_MULTIPLES = {
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], start=-3)},
    **{f"{letter}i": Decimal(1024) ** power for power, letter in enumerate("KMGTPE", start=1)},
}
# The digits may be missing: Kubernetes reads `Mi` as zero.
_QUANTITY = re.compile(r"([-+]?)([0-9]*\.?[0-9]*)(?:[eE]([-+]?[0-9]{1,3})|([a-zA-Z]{0,2}))")
_LONGEST = 100


def amount_of(value: Any) -> Decimal | None:
    """None if the value is not a quantity."""
    if type(value) not in (str, int, float):
        return None
    text = str(value).strip(" ")
    found = _QUANTITY.fullmatch(text) if 0 < len(text) <= _LONGEST else None
    if not found:
        return None
    sign, digits, exponent, suffix = found.groups()
    multiple = Decimal(10) ** int(exponent) if exponent else _MULTIPLES.get(suffix)
    return None if multiple is None else Decimal(f"{sign}0{digits}") * multiple
