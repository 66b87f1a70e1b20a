"""After `chartlint init`, the command line, the hook and the Action agree, and none is given a flag."""

import json
import re
from pathlib import Path

from chartlint.documents.reader import read_one
from tests.support.changes import manifest
from tests.support.cli import chart, commit, git, run, write
from tests.support.manual import ROOT, blocks
from tests.support.runner import Job
from tests.support.samples import OLD_BUDGET

OLD_ROLE = manifest("Role", "old", "", "rules: []", "rbac.authorization.k8s.io/v1beta1")
# The budget is only a warning with the config's target, and the ConfigMap is too large only for its deployer.
NEW = {
    "web/templates/new.yaml": OLD_ROLE.replace("old", "new"),
    "web/templates/budget.yaml": OLD_BUDGET,
    "web/templates/large.yaml": manifest("ConfigMap", "large", "", 'data: {a: {{ repeat 300000 "a" }}}'),
}
FINDINGS = [
    "error skew/removed-api web/templates/new.yaml",
    "warning chart/too-large-to-apply web/templates/large.yaml",
    "warning skew/removed-api web/templates/budget.yaml",
]


def findings_in(text):
    text = re.sub(r"\x1b\[[\d;]*m", "", text)
    return sorted(map(" ".join, re.findall(r"^(error|warning)\[(\S+)\].*\n *--> ([^:]+)", text, re.M)))


def test_the_three_agree(tmp_path: Path):
    root = tmp_path / "repository"
    commit(root, chart({"templates/old.yaml": OLD_ROLE}, at="web"))
    printed = run(root, "init", "--kube-version=1.24", "--deployer=argocd", "--baseline").stdout
    _, _, hook, _, workflow, _ = printed.split("\n\n")
    before = commit(root)
    git(write(root, NEW), "add", "--all")

    # The manual's stanzas are run under the real pre-commit, and through actionlint.
    assert f"{workflow}\n" == blocks("github", "yaml")[0]
    assert blocks("pre-commit", "yaml")[0].startswith(hook)
    (published,) = read_one((ROOT / ".pre-commit-hooks.yaml").read_text()).value
    offered = published | read_one(hook).value["repos"][0]["hooks"][0]

    by_hand = run(root, "check")
    hooked = run(root, *offered["entry"].split()[1:], *offered.get("args", ()), *NEW)
    commit(root)
    step = read_one(workflow).value["jobs"]["chartlint"]["steps"][-1]
    job = Job(root, tmp_path / "runner", "push", {"before": before}).use(step.get("with"))

    assert (by_hand.code, hooked.code, job.code) == (1, 1, 1)
    assert findings_in(by_hand.stdout) == findings_in(hooked.stdout) == findings_in(job.log) == FINDINGS
    assert json.loads(Path(job.outputs["json-file"]).read_text())["summary"]["in_baseline"] == 1
