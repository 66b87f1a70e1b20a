"""How many random examples the comparisons with an API server take.

`CHARTLINT_TEST_SCALE=20` takes twenty times as many, and prints the counts at the end.
"""

import atexit
import os
from collections import Counter

SCALE = int(os.environ.get("CHARTLINT_TEST_SCALE", "1"))
_COUNTS = Counter[str]()


def tally(subject: str, rejection: str) -> None:
    _COUNTS[f"{subject}: the server {'rejects' if rejection else 'accepts'}"] += 1


@atexit.register
def _print_counts() -> None:
    for what, count in sorted(_COUNTS.items()) if SCALE > 1 else ():
        print(f"{what} {count}")
