"""The time limit of a run holds even for work that never asks about it."""

import subprocess
import sys

from tests.support.cli import TIMEOUT

BUSY = """
from chartlint.system import run_limit
run_limit._GRACE_SECONDS = 0
with run_limit.limited_to(0.1):
    while True:
        pass
"""


def test_a_run_that_stays_busy_ends_with_no_verdict():
    done = subprocess.run([sys.executable, "-c", BUSY], capture_output=True, text=True, timeout=TIMEOUT)
    assert (done.returncode, done.stderr) == (2, "error: the run reached its time limit of 0.1 s; raise --max-time\n")
