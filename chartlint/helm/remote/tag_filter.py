"""An OCIRepository's `semverFilter`."""

import json
import subprocess
import sys

from chartlint.helm.errors import CannotRenderError
from chartlint.model.unchecked import UncheckedKind

FILTER_SECONDS = 10.0
# A warning means syntax that Python reads otherwise than Go does, such as `[[:digit:]]`.
_PYTHON = (sys.executable, "-I", "-S", "-W", "error")
_PROGRAM = """
import json, re, sys
pattern, tags = json.load(sys.stdin)
json.dump([tag for tag in tags if re.search(pattern, tag)], sys.stdout)
"""


def matching(pattern: str, tags: list[str]) -> list[str]:
    """In a process of its own, since Python's matcher, unlike Go's, can be made to run for ever."""
    question = json.dumps([pattern, tags]).encode()
    try:
        done = subprocess.run(
            [*_PYTHON, "-c", _PROGRAM], input=question, capture_output=True, timeout=FILTER_SECONDS, check=True
        )
    except OSError as error:
        reason = f"its semverFilter cannot be evaluated: {error.strerror}"
        raise CannotRenderError(reason, kind=UncheckedKind.PROGRAM) from None
    except subprocess.SubprocessError:
        raise CannotRenderError("its semverFilter cannot be evaluated", "write it more simply") from None
    return list(json.loads(done.stdout))
