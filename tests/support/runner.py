"""As much of GitHub's runner as it takes to run the steps of action.yml, and of the workflows in the manual.

Scripts run as they are written, with the runner's environment files. The actions that they call are stood in for.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from chartlint.documents.reader import read_one
from tests.support.cli import TIMEOUT
from tests.support.manual import ROOT

ACTION = read_one((ROOT / "action.yml").read_text()).value

_EXPRESSION = re.compile(r"\$\{\{ (.*?) \}\}")
_OUTPUT = re.compile(r"^([\w-]+)(?:=([^\n]*)|<<(\S+)\n(.*?)\n\3)$", re.M | re.S)
_COMMAND = re.compile(r"\s*::(?P<name>[^\s:]+) ?(?P<properties>.*?)::(?P<message>.*)|.*?##\[(?P<old>.*)")
_SHELLS = {"bash": ["bash", "--noprofile", "--norc", "-e", "-o", "pipefail"], "python": [sys.executable]}


def commands_in(log):
    """Those that the runner would obey, each as its name, properties and message."""
    commands, token = [], None
    for found in filter(None, map(_COMMAND.fullmatch, re.split(r"[\r\n]", log))):
        if token:
            token = None if found["name"] == token else token
        elif found["name"] == "stop-commands":
            token = found["message"]
        else:
            pairs = (each.split("=", 1) for each in (found["properties"] or "").split(",") if each)
            properties = {key: unquote(value) for key, value in pairs}
            commands.append((found["name"] or found["old"], properties, unquote(found["message"] or "")))
    assert not token, "commands were never turned on again"
    return commands


@dataclass
class Job:
    workspace: Path
    home: Path  # the jobs that share one also share a cache
    event_name: str = "workflow_dispatch"
    event: dict = field(default_factory=dict)
    source: Path | None = None  # to install the Action from; without one, the tests' own Python stands in
    code: int = 0
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)
    called: dict = field(default_factory=dict)  # the inputs of each other action

    @property
    def annotations(self):
        commands = commands_in(self.log)
        return [(name, each["title"], f"{each['file']}:{each['line']}") for name, each, _ in commands if "file" in each]

    def use(self, given=None):
        shutil.rmtree(self.home / "temp", ignore_errors=True)
        inputs = {name: each["default"] for name, each in ACTION["inputs"].items()}
        for name, value in (given or {}).items():
            assert name in inputs
            inputs[name] = value if isinstance(value, str) else json.dumps(value)
        context = {"toJSON(inputs)": json.dumps(inputs, indent=2)} | {f"inputs.{key}": inputs[key] for key in inputs}

        def filled(text):
            return _EXPRESSION.sub(lambda found: context.get(found[1], ""), str(text))

        for step in ACTION["runs"]["steps"]:
            if self.code or ("if" in step and not context.get(step["if"].removesuffix(" != ''"))):
                continue
            if "uses" in step:
                outputs = self._call(step["uses"].split("@")[0], {k: filled(v) for k, v in step["with"].items()})
            elif step.get("id") == "install" and not self.source:
                outputs = {"python": sys.executable}
            else:
                outputs = self.run(step, {name: filled(value) for name, value in step["env"].items()})
            context |= {f"steps.{step.get('id')}.outputs.{name}": value for name, value in outputs.items()}
        self.outputs = {name: filled(each["value"]) for name, each in ACTION["outputs"].items()}
        return self

    def run(self, step, variables=None):
        """Gives the step's outputs."""
        assert "${{" not in step["run"], "the runner would paste text into this script"
        (self.home / "temp").mkdir(parents=True, exist_ok=True)
        directory = Path(tempfile.mkdtemp(dir=self.home / "temp"))
        files = {"GITHUB_OUTPUT": "", "GITHUB_STEP_SUMMARY": "", "GITHUB_EVENT_PATH": json.dumps(self.event)}
        for name, text in (files | {"script": step["run"]}).items():
            (directory / name).write_text(text)
        environment = os.environ | {name: str(directory / name) for name in files} | (variables or {})
        environment |= {"GITHUB_EVENT_NAME": self.event_name, "GITHUB_ACTION_PATH": str(self.source)}
        environment |= {"RUNNER_TEMP": str(self.home / "temp"), "RUNNER_OS": "Linux"}
        command = [*_SHELLS[step["shell"]], directory / "script"]
        done = subprocess.run(command, cwd=self.workspace, env=environment, capture_output=True, timeout=TIMEOUT)
        assert not done.stderr, done.stderr  # the runner reads it out of order, so it could not be shielded
        self.code, self.log = done.returncode, self.log + done.stdout.decode()
        self.summary += (directory / "GITHUB_STEP_SUMMARY").read_text()
        return {
            name: line or text for name, line, _, text in _OUTPUT.findall((directory / "GITHUB_OUTPUT").read_text())
        }

    def _call(self, action, inputs):
        self.called[action] = inputs
        store = self.home / "caches"
        if action == "actions/cache/save":
            shutil.copytree(inputs["path"], store / inputs["key"])
        elif action == "actions/cache/restore" and (kept := list(store.glob(f"{inputs['restore-keys']}*"))):
            shutil.copytree(kept[-1], inputs["path"])
        return {"python-path": sys.executable} if action == "actions/setup-python" else {}
