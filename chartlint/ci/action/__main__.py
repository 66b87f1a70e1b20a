"""`python -m chartlint.ci.action STEP`."""

import os
import sys

from chartlint.ci.action import runner, steps
from chartlint.ci.action.inputs import ActionInputs
from chartlint.model.errors import ChartlintError
from chartlint.report import github, markdown

try:
    {"prepare": steps.prepare, "check": steps.check}[sys.argv[1]](ActionInputs.read(os.environ["CHARTLINT_INPUTS"]))
except (ChartlintError, OSError) as error:
    runner.say(github.command("error", str(error).splitlines(), title="chartlint has no verdict"))
    runner.add_to_summary(markdown.no_verdict(str(error)))
    sys.exit(2)
