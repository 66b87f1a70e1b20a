"""The Action's steps, on checkouts made as actions/checkout makes them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from chartlint.ci.action import base
from chartlint.ci.action.inputs import CHECK_ONLY, ActionInputs
from chartlint.cli.check import check
from chartlint.cli.diff import diff
from chartlint.documents.reader import read_one
from chartlint.model.errors import ChartlintError
from tests.support import programs
from tests.support.changes import bootstrap, deployment
from tests.support.cli import TIMEOUT, chart, commit, git, write
from tests.support.github_api import NUMBER, TOKEN, GitHub
from tests.support.manual import ROOT, blocks, sources
from tests.support.runner import ACTION, Job, commands_in
from tests.support.samples import OLD_BUDGET

PLAIN, COMMENTING, SCANNING, CLUSTER_SET = (read_one(text).value["jobs"] for text in blocks("github", "yaml"))
DEFAULTS = {name: each["default"] for name, each in ACTION["inputs"].items()}
NEEDY = chart(at="needy", dependencies=[{"name": "db", "version": "1", "repository": "https://db.example.com"}])


def budget(name):
    return {f"plain/{name}.yaml": OLD_BUDGET.replace("  name: web", f"  name: {name}")}


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """A pull request of two commits that breaks an upgrade and fixes an old problem, while main has moved on."""
    root = tmp_path_factory.mktemp("origin")
    web = chart({"templates/web.yaml": deployment()}, at="web")
    commit(root, web | NEEDY | budget("old") | budget("mended") | {"json.py": "raise SystemExit(9)"})
    git(root, "tag", "fork")
    git(root, "switch", "--quiet", "--create", "change")
    commit(root, chart({"templates/web.yaml": deployment("shop")}, at="web", version="1.0.1"))
    commit(root, {"plain/mended.yaml": None})
    git(root, "switch", "--quiet", "main")
    commit(root, budget("meanwhile"))
    git(root, "switch", "--quiet", "--create", "merge")
    git(root, "merge", "--quiet", "--no-edit", "change")
    return root


@pytest.fixture
def github(monkeypatch):
    with GitHub() as api:
        for name, value in api.variables.items():
            monkeypatch.setenv(name, value)
        yield api


def checkout(origin, ref, directory, depth=1):
    git(write(directory, {}), "init", "--quiet")
    git(directory, "remote", "add", "origin", origin.as_uri())
    git(directory, "fetch", "--quiet", "--no-tags", *[f"--depth={depth}"] * bool(depth), "origin", ref)
    git(directory, "switch", "--quiet", "--detach", "FETCH_HEAD")
    return directory


def pull_request(origin, target="main"):
    ends = {"base": target, "head": "change"}
    return {"pull_request": {end: {"sha": git(origin, "rev-parse", ref)} for end, ref in ends.items()}}


def inputs_of(jobs):
    return jobs["chartlint"]["steps"][-1].get("with", {})


def test_with_no_inputs_it_installs_itself_and_judges_a_pull_request(origin, tmp_path):
    workspace = checkout(origin, "merge", tmp_path / "work")
    job = Job(workspace, tmp_path, "pull_request", pull_request(origin), sources(tmp_path / "action"))

    job.use(inputs_of(PLAIN))

    assert job.code == 1, job.log
    assert job.annotations == [("error", "upgrade/immutable-field", "web/templates/web.yaml:9")]
    counts = {name: job.outputs[name] for name in ("errors", "warnings", "notes", "unchecked", "mended")}
    assert counts == {"errors": "1", "warnings": "0", "notes": "0", "unchecked": "0", "mended": "1"}
    assert "- **rejected** Deployment web (spec.selector cannot change)" in job.summary
    assert Path(job.outputs["markdown-file"]).read_text() == job.summary
    headings = [line for line in job.summary.splitlines() if line.startswith("### ")]
    assert headings == ["### New (1)", "### Fixed (1)"]
    assert "Not checked, accepted (1)" in job.summary
    assert [entry["chart"] for entry in json.loads(Path(job.outputs["json-file"]).read_text())["explored"]] == ["web"]
    assert list(job.called) == ["actions/setup-python", "actions/cache/restore"]
    assert git(workspace, "status", "--porcelain", "--ignored") == ""


def test_it_uploads_before_it_fails(origin, tmp_path):
    workspace = checkout(origin, "merge", tmp_path / "work", depth=0)
    write(
        workspace, {"plain/old.yaml": "# chartlint: ignore skew -- it goes in May\n" + budget("old")["plain/old.yaml"]}
    )
    event = {"before": git(origin, "rev-parse", "main")}

    job = Job(workspace, tmp_path, "push", event).use(inputs_of(SCANNING) | {"explore": "false"})

    assert job.code == 1
    assert json.loads(Path(job.outputs["json-file"]).read_text())["explored"] == []
    upload = job.called["github/codeql-action/upload-sarif"]
    assert (upload["sarif_file"], upload["checkout_path"]) == (job.outputs["sarif-file"], str(workspace))
    results = json.loads(Path(upload["sarif_file"]).read_text())["runs"][0]["results"]
    files = [result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for result in results]
    assert files == ["plain/meanwhile.yaml", "web/templates/web.yaml"]


def test_the_manuals_matrix_gives_each_cluster_a_job(tmp_path, github):
    workspace = tmp_path / "work"
    commit(workspace, bootstrap("clusters/prod") | bootstrap("clusters/test/a"))
    commit(workspace, {"clusters/prod/pdb.yaml": OLD_BUDGET.replace("  name: web", "  name: web\n  namespace: apps")})
    event = {"merge_group": {"base_sha": git(workspace, "rev-parse", "HEAD^")}, "pull_request": {"number": NUMBER}}
    commenting = inputs_of(COMMENTING) | {"token": TOKEN}
    assert inputs_of(CLUSTER_SET) == {"path": "${{ matrix.cluster }}"}

    directories = json.loads(Job(workspace, tmp_path).run(CLUSTER_SET["clusters"]["steps"][-1])["directories"])
    jobs = {
        directory: Job(workspace, tmp_path, "merge_group", event).use({"path": directory} | commenting)
        for directory in directories
    }

    assert {directory: job.code for directory, job in jobs.items()} == {"clusters/prod": 1, "clusters/test/a": 0}
    assert len({job.called["actions/cache/restore"]["key"] for job in jobs.values()}) == 2
    assert [comment["body"].partition("-->\n\n")[2] for comment in github.comments] == [
        job.summary for job in jobs.values()
    ]
    assert "- **added** PodDisruptionBudget web" in jobs["clusters/prod"].summary
    assert "Nothing changes" in jobs["clusters/test/a"].summary


def test_inputs_and_files_stay_text(tmp_path, github):
    name = "-a b,$(touch ran)::c"
    template = '{{ fail "one\\n::warning::two ##[warning]three" }}'
    files = chart({"templates/a.yaml": template}, at="web") | {f"{name}/pdb.yaml": OLD_BUDGET}
    workspace = write(tmp_path / "work", files | {"::notice::a.yaml": OLD_BUDGET})
    inputs = {"path": f"{name}\nweb\n::notice::a.yaml\n", "args": "--set 'a=`touch ran`' --offline", "cache": False}

    github.may_write = False
    inputs |= {"fail-on": "never", "comment": True, "token": TOKEN}

    job = Job(workspace, tmp_path, event={"pull_request": {"number": NUMBER}}).use(inputs)

    assert job.code == 0, job.log
    assert [(command, each.get("file")) for command, each, _ in commands_in(job.log)] == [
        ("notice", None),  # that there is no base
        ("error", f"{name}/pdb.yaml"),
        ("error", "web/templates/a.yaml"),
        ("error", "::notice::a.yaml"),
        ("notice", None),  # that the objects of `web` were not checked
        ("warning", None),  # that the token may not write a comment
    ]
    assert "### Findings" in job.summary
    assert TOKEN not in job.log + job.summary
    assert list(job.called) == ["actions/setup-python"]
    assert not (workspace / "ran").exists()


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"upload-sarif": "yes"}, "the input upload-sarif must be one of false, true, not yes"),
        ({"path": "gone", "upload-sarif": True}, "gone: no such file or directory"),
        ({"args": "--fast"}, "No such option"),
        ({"base": "main"}, ". is in no git repository"),
    ],
)
def test_with_no_verdict_it_fails_and_says_why(inputs, cause, tmp_path):
    job = Job(write(tmp_path / "work", {}), tmp_path).use({"base": "none", "fail-on": "never"} | inputs)
    ((command, _, message),) = commands_in(job.log)
    assert (job.code, command, message[: len(cause)]) == (2, "error", cause)
    assert f"There is no verdict: {cause}" in job.summary
    assert "github/codeql-action/upload-sarif" not in job.called


def test_inputs_become_options():
    given = {"kube-version": "1.33, 1.34\n", "flux-version": "2.7", "fail-on": "", "fail-on-unchecked": "True"}
    given |= {"config": "a b.yaml", "args": "-n apps \\\n  --set 'a=b c'", "path": " "}
    inputs = ActionInputs.read(json.dumps(DEFAULTS | given))
    assert inputs.paths == (".",)
    assert "|".join(inputs.options) == (
        "--fail-on=error|--fail-on-unchecked|--config=a b.yaml|--kube-version=1.33|--kube-version=1.34"
        "|--flux-version=2.7|-n|apps|--set|a=b c"
    )
    assert inputs.diff_options == list(inputs.options[2:])
    assert ActionInputs.read(json.dumps(DEFAULTS | {"args": "--also a=b -v --fix"})).diff_options == ["-v"]
    with pytest.raises(ChartlintError, match="no closing quotation"):
        ActionInputs.read(json.dumps(DEFAULTS | {"args": "--set 'a"}))


def test_diff_takes_every_other_option_of_check():
    of_check, of_diff = (
        {name: int(not option.is_flag) for option in command.params for name in option.opts if name[0] == "-"}
        for command in (check, diff)
    )
    assert of_check == of_diff | CHECK_ONLY


@pytest.mark.parametrize(
    ("ref", "depth", "expected"), [("merge", 1, "main"), ("change", 1, "fork"), ("merge", 0, "main")]
)
def test_the_base_of_a_pull_request(ref, depth, expected, origin, tmp_path):
    root = checkout(origin, ref, tmp_path, depth)
    event = pull_request(origin, "fork" if ref == "merge" else "main")  # the event's base may lag behind the merge's
    assert base.fetched(root, base.of_event(root, "pull_request", event)) == git(
        origin, "rev-parse", "--short", expected
    )
    assert (root / ".git/shallow").exists() == ((ref, depth) == ("merge", 1))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("main", "main"),
        ("origin/main", "main"),
        ("fork", "fork"),
        ("main...", "fork"),
        ("HEAD~2", "fork"),
        ("main^", "fork"),
    ],
)
def test_a_base_that_is_named_is_fetched(given, expected, origin, tmp_path):
    assert base.fetched(checkout(origin, "change", tmp_path), given) == git(origin, "rev-parse", "--short", expected)


def test_a_base_out_of_reach_is_an_error_unless_the_checkout_has_it(origin, tmp_path):
    shallow, deeper = (checkout(origin, "merge", tmp_path / str(depth), depth) for depth in (1, 2))
    for root in (shallow, deeper):
        git(root, "remote", "set-url", "origin", tmp_path / "gone")
    ref = base.of_event(shallow, "pull_request", pull_request(origin))
    assert ref.startswith(base.fetched(deeper, ref))
    with pytest.raises(ChartlintError, match=r"git cannot fetch it: .*\n.*fetch-depth"):
        base.fetched(shallow, ref)


def test_events_that_have_no_base(origin):
    events = [("push", {"before": "0" * 40}), ("push", {"before": "a" * 40, "forced": True}), ("schedule", {})]
    events.append(("pull_request_target", pull_request(origin)))
    assert [base.of_event(origin, *event) for event in events] == [""] * 4


def test_the_manual_lists_each_input_and_output():
    page = (ROOT / "docs/guides/github.md").read_text()
    assert [name for name in (*ACTION["inputs"], *ACTION["outputs"]) if f"`{name}`" not in page] == []


def test_actionlint_passes_on_the_steps_the_workflows_and_the_manual(tmp_path):
    """actionlint reads only workflows, so the Action's steps are put into one."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: each["value"] for name, each in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    workflows = [json.dumps({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}, indent=2)]
    workflows += [text.replace("OWNER/chartlint@v0.2.0", "./") for text in blocks("github", "yaml")]
    files = {f".github/workflows/{number}.yml": text for number, text in enumerate(workflows)}
    files |= {str(file.relative_to(ROOT)): file.read_text() for file in ROOT.glob(".github/workflows/*")}
    commit(tmp_path, files | {"action.yml": (ROOT / "action.yml").read_text()})
    command = [programs.program(programs.ACTIONLINT)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=TIMEOUT)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_zizmor_passes_on_the_action_and_the_workflows():
    command = [Path(sys.executable).with_name("zizmor"), "--offline", "--strict-collection", "action.yml", ".github"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 0, done.stdout + done.stderr
