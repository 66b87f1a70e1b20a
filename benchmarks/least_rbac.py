"""Lives out real charts as an account that has exactly what `chartlint rbac` prints, and then with one right less.

    python -m benchmarks.least_rbac CORPUS VERDICTS [--each N] [--removals N] [--helm MAJOR] [--only TEXT]
                                    [--wait] [--jobs N]

VERDICTS holds an OWNER+NAME.tsv for each repository; a seeded sample of its accepted charts is taken. A life is an
install, an upgrade and a rollback that must write every object, and an uninstall that must leave none.
Exit 1 if the printed roles are not enough, or `chartlint check --as` misses a removal that did harm.
"""

import copy
import json
import random
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import corpus
from chartlint.documents.reader import read_all
from chartlint.model.data import dig, list_at
from chartlint.system.install import HELM
from tests.support import cli, programs
from tests.support.control_plane import CONTROLLERS, ApiError, ControlPlane
from tests.support.oracle import Site
from tests.support.rbac import apply, path_of, remove

Body = dict[str, Any]
_POLICY = "helm.sh/resource-policy"
_COLUMNS = (
    "charts",
    "lived",
    "quiet",
    "fail for an administrator too",
    "removals",
    "harmful",
    "harmful, reported",
    "harmless, with an error",
)


@dataclass(frozen=True)
class Right:
    role: int
    rule: int
    key: str  # `resources` or `nonResourceURLs`
    resource: str
    verb: str


class _ReadySite(Site):
    """As if a node ran every Pod."""

    def _finish_pods(self) -> None:
        super()._finish_pods()
        pods = f"/api/v1/namespaces/{self.namespace}/pods"
        ready = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}
        for pod in self.plane.get(pods)["items"]:
            if pod["spec"]["restartPolicy"] == "Always" and pod["status"]["phase"] == "Pending":
                with suppress(ApiError):
                    self.plane.request("PATCH", f"{pods}/{pod['metadata']['name']}/status", ready)


class Trial:
    """One chart under one Helm, in a namespace of its own. Each life cleans up after itself."""

    def __init__(self, plane: ControlPlane, major: str, directory: Path, *, waits: bool) -> None:
        self._major, self._directory, self._wait = major, directory, ("--wait",) * waits
        self._site = (_ReadySite if waits else Site)(plane, programs.helm(major), directory, corpus.RELEASE)
        self._user = f"system:serviceaccount:{self._site.namespace}:deployer"
        self._records = f"/api/v1/namespaces/{self._site.namespace}/secrets?labelSelector=owner%3Dhelm"
        self._objects = _bodies(self._chartlint("render").stdout)
        self.roles = _bodies(self._chartlint("rbac", "chart", *self._wait).stdout)

    def findings(self) -> list[str]:
        """The level of each finding on the installer."""
        file = self._directory / "roles.yaml"
        file.write_text("".join(f"---\n{json.dumps(role)}\n" for role in self.roles))
        report = json.loads(self._chartlint("check", ".", "--format", "json").stdout)
        file.unlink()
        return [
            finding["level"]
            for finding in report["findings"]
            if finding["rule"] in ("rbac/installer-rights", "rbac/escalation")
        ]

    def live(self, *, as_administrator: bool = False) -> str:
        """What went wrong, if anything."""
        plane, release = self._site.plane, self._site.release
        apply(plane, self.roles)
        user = () if as_administrator else ("--kube-as-user", self._user)
        try:
            for step, *arguments in (("install", "chart"), ("upgrade", "chart"), ("rollback", "1"), ("uninstall",)):
                attempt = self._site.helm(
                    step, release, *arguments, *user, *self._wait, "--timeout", "60s", cwd=self._directory
                )
                if not attempt.succeeded:
                    error = attempt.output[max(0, attempt.output.find("Error:")) :]
                    return f"{step}: {' '.join(error.split())[:400]}"
                if step in ("install", "upgrade"):
                    self._disturb()
            return "".join(f"left behind: {path}; " for path in self._remaining())
        except subprocess.TimeoutExpired:
            return "helm hangs"
        finally:
            remove(plane, [*self._objects, *self.roles], self._site.namespace)
            plane.request("DELETE", self._records)
            for path in self._ordinary_paths():
                # No controller runs that would lift a chart's own finalizers.
                with suppress(ApiError):
                    plane.request("PATCH", path, {"metadata": {"finalizers": None}})

    def _disturb(self) -> None:
        """Helm 3 patches only what differs, so take from each object an annotation that it will put back."""
        for path in self._ordinary_paths():
            with suppress(ApiError):
                self._site.plane.request(
                    "PATCH", path, {"metadata": {"annotations": {"meta.helm.sh/release-name": None}}}
                )

    def _remaining(self) -> Iterator[str]:
        for path in self._ordinary_paths():
            metadata = self._metadata(path)
            annotations = metadata.get("annotations", {})
            is_meant_to_go = "meta.helm.sh/release-namespace" in annotations and _POLICY not in annotations
            if is_meant_to_go and "deletionTimestamp" not in metadata:
                yield path
        yield from (each["metadata"]["name"] for each in self._site.plane.get(self._records)["items"])

    def _metadata(self, path: str) -> Body:
        with suppress(ApiError):
            return dict(self._site.plane.get(path)["metadata"])
        return {}

    def _ordinary_paths(self) -> Iterator[str]:
        for body in self._objects:
            if not dig(body, "metadata", "annotations", "helm.sh/hook"):
                with suppress(ApiError, LookupError):
                    yield path_of(self._site.plane, body, self._site.namespace)

    def _chartlint(self, command: str, path: str = "chart", *more: str) -> cli.Run:
        versions = ("--kube-version", corpus.KUBERNETES, "--helm-version", HELM[self._major].version)
        names = ("--release-name", corpus.RELEASE, "--namespace", self._site.namespace, "--as", self._user)
        return cli.run(self._directory, command, path, "--offline", "--jobs", "1", *versions, *names, *more)


def main() -> int:
    parser = corpus.parser(__doc__)
    parser.add_argument("verdicts", type=Path, help="the folder of verdict files")
    parser.add_argument("--each", type=int, default=12, metavar="N", help="charts from each repository [12]")
    parser.add_argument("--removals", type=int, default=1, metavar="N", help="rights taken away, a chart and Helm [1]")
    parser.add_argument("--helm", action="append", choices=sorted(HELM), help="[both]")
    parser.add_argument("--only", action="append", metavar="TEXT", help="only charts whose OWNER+NAME/PATH holds this")
    parser.add_argument("--wait", action="store_true", help="Helm waits; Pods are marked ready as they appear")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="charts side by side [1]")
    arguments = parser.parse_args()
    # `check --as` stands for an install that does not wait, so it would not miss the rights for that.
    arguments.removals *= not arguments.wait
    rows: dict[str, Counter[str]] = {major: Counter() for major in arguments.helm or sorted(HELM)}
    sample = _sample(arguments.corpus, arguments.verdicts, arguments.each)
    charts = [(name, path) for name, path in sample if any(text in name for text in arguments.only or [""])]
    controllers = CONTROLLERS + ",deployment,replicaset,statefulset" * arguments.wait
    with ControlPlane(controllers=controllers) as plane, ThreadPoolExecutor(arguments.jobs) as pool:

        def measure(name: str, chart: Path) -> dict[str, Counter[str]]:
            counts: dict[str, Counter[str]] = {major: Counter() for major in rows}
            with TemporaryDirectory() as directory:
                _copy_with_dependencies(chart, Path(directory, "chart"))
                for major, row in counts.items():
                    trial = Trial(plane, major, Path(directory), waits=arguments.wait)
                    for line in _measure(trial, f"{name} {major}", arguments.removals, row):
                        print(f"{name}, Helm {major}: {line}", flush=True)
            return counts

        for counts in pool.map(lambda each: measure(*each), charts):
            rows = {major: row + counts[major] for major, row in rows.items()}
    print(f"\n| Helm | {' | '.join(_COLUMNS)} |\n|{'---|' * (len(_COLUMNS) + 1)}")
    for major, row in rows.items():
        print(f"| {HELM[major].version} | {' | '.join(str(row[column]) for column in _COLUMNS)} |")
    return int(any(row["lived"] < row["charts"] or row["harmful, reported"] < row["harmful"] for row in rows.values()))


def _measure(trial: Trial, seed: str, removals: int, row: Counter[str]) -> Iterator[str]:
    failure = trial.live()
    if failure and trial.live(as_administrator=True):
        row["fail for an administrator too"] += 1
        yield f"fails for an administrator too: {failure}"
        return
    findings = trial.findings()
    row.update({"charts": 1, "lived": int(not failure), "quiet": int(not findings)})
    yield f"NOT ENOUGH: {failure}" if failure else f"lived{f', but with FINDINGS {findings}' if findings else ''}"
    whole = trial.roles
    for right in _some_permissions(whole, 0 if failure else removals, random.Random(seed)):
        trial.roles = _without(whole, right)
        harm, levels = trial.live(), trial.findings()
        row.update({"removals": 1, "harmful": int(bool(harm)), "harmful, reported": int(bool(harm and levels))})
        row["harmless, with an error"] += not harm and "error" in levels
        yield f"without {right.verb} {right.resource}: {levels or 'NOT REPORTED'}; {harm[:160] or 'NO HARM'}"


def _sample(directory: Path, verdicts: Path, each: int) -> Iterator[tuple[str, Path]]:
    for file in sorted(verdicts.glob("*.tsv"), reverse=True):
        rows = (line.split("\t") for line in file.read_text().splitlines())
        accepted = [chart for chart, verdict, *_ in rows if verdict == "accepted"]
        for chart in random.Random(file.stem).sample(accepted, min(each, len(accepted))):
            yield f"{file.stem}/{chart}", corpus.checkout(directory, file.stem) / chart


def _copy_with_dependencies(chart: Path, to: Path) -> None:
    """Those that are not vendored are its neighbours."""
    shutil.copytree(chart, to, ignore=shutil.ignore_patterns("ci"))
    for file in (chart / "Chart.yaml", chart / "requirements.yaml"):
        for dependency in list_at(read_all(file.read_text())[0].value, "dependencies") if file.exists() else ():
            name = dependency["name"]
            if (chart.parent / name).is_dir() and not any(to.glob(f"charts/{name}*")):
                _copy_with_dependencies(chart.parent / name, to / "charts" / name)


def _bodies(text: str) -> list[Body]:
    return [document.value for document in read_all(text) if document.value]


def _some_permissions(roles: list[Body], count: int, chance: random.Random) -> Iterator[Right]:
    """Each from another rule."""
    rules = [(index, *numbered) for index, role in enumerate(roles) for numbered in enumerate(role.get("rules", ()))]
    for index, number, rule in chance.sample(rules, min(count, len(rules))):
        key = "resources" if "resources" in rule else "nonResourceURLs"
        yield Right(index, number, key, chance.choice(rule[key]), chance.choice(rule["verbs"]))


def _without(roles: list[Body], right: Right) -> list[Body]:
    roles = copy.deepcopy(roles)
    rules = roles[right.role]["rules"]
    rule = rules.pop(right.rule)
    others = rule | {right.key: [each for each in rule[right.key] if each != right.resource]}
    rest = rule | {right.key: [right.resource], "verbs": [verb for verb in rule["verbs"] if verb != right.verb]}
    rules += [each for each in (others, rest) if each[right.key] and each["verbs"]]
    return roles


if __name__ == "__main__":
    sys.exit(main())
