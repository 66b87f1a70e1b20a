"""The manual's job for GitLab."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from chartlint.documents.reader import read_one
from tests.support.changes import deployment
from tests.support.cli import TIMEOUT, chart, commit, write
from tests.support.manual import blocks


def test_the_job_fails_and_leaves_its_reports(tmp_path: Path) -> None:
    job = read_one(blocks("gitlab", "yaml")[0]).value["chartlint"]
    base = commit(tmp_path, chart({"templates/web.yaml": deployment()}))
    write(tmp_path, chart({"templates/web.yaml": deployment("shop")}, version="1.0.1"))
    variables = {"CI_PROJECT_DIR": str(tmp_path), "CI_MERGE_REQUEST_DIFF_BASE_SHA": base}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["bash", "-e", "-c", "\n".join(job["script"])]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | variables | {"PATH": path}, capture_output=True, timeout=TIMEOUT
    )
    assert done.returncode == 1, done.stderr
    reports = {kind: tmp_path / name for kind, name in job["artifacts"]["reports"].items()}
    assert [item["check_name"] for item in json.loads(reports["codequality"].read_text())] == [
        "upgrade/immutable-field"
    ]
    assert ElementTree.parse(reports["junit"]).getroot()[0].get("failures") == "1"
    review = (tmp_path / job["artifacts"]["paths"][0]).read_text()
    assert "upgrade/immutable-field" in review
    assert "- **rejected** Deployment web" in review
