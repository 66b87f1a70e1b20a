"""The Action's steps: `python -m chartlint.ci.action STEP`.

Only the last step of `action.yml` fails the job, so the cache is saved and the report is uploaded first.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from chartlint.ci import renderers
from chartlint.ci.action import base, runner
from chartlint.ci.action.comment import CommentError, PullRequest
from chartlint.ci.action.inputs import ActionInputs
from chartlint.model.data import dig
from chartlint.model.errors import ChartlintError
from chartlint.report import github, markdown
from chartlint.report.shortening import shortened
from chartlint.system.cache import digest
from chartlint.workspace.repository import root_of

_REPORTS = {"json": "report.json", "sarif": "report.sarif", "markdown": "summary.md", "github": "annotations.txt"}
_COUNTS = ("errors", "warnings", "notes", "unchecked", "mended")
_SUMMARY_BYTES = 2**20  # GitHub shows nothing of a larger summary


def prepare(inputs: ActionInputs) -> None:
    if inputs.cache:
        runner.set_outputs({"cache-directory": _cache_directory(), "cache-prefix": _cache_prefix(inputs)})


def check(inputs: ActionInputs) -> None:
    root = _root_of(inputs.paths)
    directory = Path(tempfile.mkdtemp(prefix="reports-", dir=runner.directory()))
    reports = {form: directory / name for form, name in _REPORTS.items()}
    also = [f"--also={form}={file}" for form, file in reports.items()]
    against = _base_option(inputs, root)
    only_new = ["--only-new"] if against and inputs.only_new else []
    explore = ["--explore-changed"] if against and inputs.explore else []
    arguments = [*against, *only_new, *explore, *also, "--omit-suppressed", *inputs.options, "--", *inputs.paths]
    restored = _cache_contents()
    code, error_message = _run(["check", *arguments], offline="--offline" in inputs.options)
    if not all(map(Path.exists, reports.values())):
        raise ChartlintError(error_message or f"`chartlint check` wrote no report, and ended with code {code}")

    runner.say(reports["github"].read_text(encoding="utf-8").rstrip("\n"))
    review = reports["markdown"].read_text(encoding="utf-8")
    if against and inputs.diff:
        review += "\n" + _diff(inputs, against, directory / "diff.md")
        reports["markdown"].write_text(review, encoding="utf-8")
    _publish(inputs, review)
    summary = json.loads(reports["json"].read_bytes())["summary"]
    runner.set_outputs({name: summary[name] for name in _COUNTS} | {"exit-code": code if code in (0, 1) else 2})
    runner.set_outputs({f"{form}-file": reports[form] for form in ("json", "sarif", "markdown")})
    if inputs.upload_sarif and code in (0, 1):  # with no verdict, code scanning would close the alerts that are missing
        runner.set_outputs({"upload-from": root or Path.cwd()})
    if inputs.cache and (contents := _cache_contents()) != restored:
        runner.set_outputs({"cache-key": _cache_prefix(inputs) + contents})


def _diff(inputs: ActionInputs, against: Sequence[str], file: Path) -> str:
    """The check gives the verdict, so a diff that fails does not fail the job."""
    arguments = [*against, *inputs.diff_options, "--format=markdown", f"--output={file}", "--", *inputs.paths]
    code, error_message = _run(["diff", *arguments], offline="--offline" in inputs.options)
    if file.exists():
        return file.read_text(encoding="utf-8")
    cause = " ".join(error_message.split()) or f"it ended with code {code}"
    return f"**chartlint diff** failed: {markdown.escaped(cause)}\n"


def _publish(inputs: ActionInputs, review: str) -> None:
    runner.add_to_summary(shortened(review, _SUMMARY_BYTES, "Shortened to fit. The output `markdown-file` has it all."))
    if not (inputs.comment and isinstance(number := dig(runner.event()[1], "pull_request", "number"), int)):
        return
    try:
        if not inputs.token:
            raise CommentError("the input token is empty")
        repository, job = os.environ["GITHUB_REPOSITORY"], [os.environ["GITHUB_WORKFLOW"], os.environ["GITHUB_JOB"]]
        run_url = f"{os.environ['GITHUB_SERVER_URL']}/{repository}/actions/runs/{os.environ['GITHUB_RUN_ID']}"
        key = f"chartlint {digest([*job, *inputs.paths, *inputs.options])[:16]}"
        PullRequest(os.environ["GITHUB_API_URL"], repository, number, inputs.token).keep_comment(key, review, run_url)
    except CommentError as error:
        remedy = "The job's summary has the report. A comment needs `pull-requests: write`, which a fork does not get"
        runner.say(github.command("warning", [str(error), remedy], title="chartlint wrote no comment"))


def _root_of(paths: Sequence[str]) -> Path | None:
    return root_of(Path(os.path.realpath(paths[0])))


def _base_option(inputs: ActionInputs, root: Path | None) -> list[str]:
    if inputs.base.lower() == "none":
        return []
    name, event = runner.event()
    if not (ref := inputs.base or base.of_event(root or Path.cwd(), name, event)):
        notice = f"This {name} event has no base, so every finding counts and no upgrade is checked"
        runner.say(github.command("notice", [notice], title="chartlint"))
        return []
    if not root:
        raise ChartlintError(f"{inputs.paths[0]} is in no git repository; run actions/checkout first, with git on PATH")
    return [f"--base={base.fetched(root, ref)}"]


def _run(arguments: Sequence[str], *, offline: bool) -> tuple[int, str]:
    """The exit code, and the error that it ended with. The report for people goes to the log."""
    with runner.commands_stopped():
        renderers.supply(runner.directory() / "tools", offline=offline)
        done = subprocess.run(
            [sys.executable, "-I", "-m", "chartlint", *arguments],
            env={"FORCE_COLOR": "1", **os.environ, "XDG_CACHE_HOME": str(_cache_home())},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=False,
        )
        # Print it on stdout: the runner reads stderr separately, possibly after commands are enabled again.
        runner.say(remarks := done.stderr.decode(errors="replace").strip())
    _usage, _, error_message = remarks.rpartition("\nError: ")
    return done.returncode, error_message.removeprefix("error: ")


def _cache_home() -> Path:
    return runner.directory() / "cache"


def _cache_directory() -> Path:
    """Any pull request can restore what is saved, so that is only what was downloaded with no login."""
    return _cache_home() / "chartlint" / "public"


def _cache_prefix(inputs: ActionInputs) -> str:
    """Jobs that check different things, as those of a matrix do, each keep their own."""
    return f"chartlint-{digest([os.environ['RUNNER_OS'], *inputs.paths, *inputs.options])[:16]}-"


def _cache_contents() -> str:
    """An entry is named after its input, so a run that adds none has nothing to save."""
    return digest(sorted(file.name for file in _cache_directory().rglob("*") if file.is_file()))[:16]


given = None
try:
    # The inputs hold the token, which no other program gets.
    given = ActionInputs.read(os.environ.pop("CHARTLINT_INPUTS"))
    {"prepare": prepare, "check": check}[sys.argv[1]](given)
except (ChartlintError, OSError) as error:
    runner.say(github.command("error", str(error).splitlines(), title="chartlint has no verdict"))
    if given:  # an earlier comment must not go on saying that all is well
        _publish(given, markdown.no_verdict(str(error)))
    else:
        runner.add_to_summary(markdown.no_verdict(str(error)))
    sys.exit(2)
