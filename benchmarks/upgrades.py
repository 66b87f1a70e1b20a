"""Replays consecutive versions of public charts with real helm, and holds `chartlint check --base` against that.

    python -m benchmarks.upgrades CORPUS OUTCOMES.jsonl [--helm 4]

CORPUS holds clones, with their history, named OWNER+NAME. What helm did is kept in OUTCOMES.jsonl, so that a second
run goes on where the first stopped, and once that is whole, runs only chartlint.
"""

import argparse
import io
import json
import random
import re
import shutil
import subprocess
import sys
import tarfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tests.support import programs
from tests.support.control_plane import ApiError, ControlPlane

# The folder of the charts, the first day that counts, and how many major and other bumps to replay.
SAMPLES = {
    "helm+charts": ("stable", "2019-09-01", 24, 25),
    "bitnami+charts": ("bitnami", "2021-01-01", 40, 25),
    "prometheus-community+helm-charts": ("charts", "2020-09-01", 14, 20),
}
RELEASE = "demo"
IMMUTABLE = re.compile(
    r"is immutable|updates to .*are forbidden|may not change|may not be changed|cannot change roleRef|can not be less"
)
# Warnings that say how the step will end. They are counted beside the errors.
FORECASTS = {"upgrade/chart-refuses", "upgrade/immutable-field", "keep/dropped-object"}
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
HOLDERS_OF_DATA = ("/api/v1/persistentvolumeclaims", "/api/v1/namespaces", CRDS)
LEFTOVERS = (
    "admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
    "admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
    "apiregistration.k8s.io/v1/apiservices",
    "networking.k8s.io/v1/ingressclasses",
    "rbac.authorization.k8s.io/v1/clusterrolebindings",
    "rbac.authorization.k8s.io/v1/clusterroles",
    "scheduling.k8s.io/v1/priorityclasses",
    "storage.k8s.io/v1/storageclasses",
)


@dataclass(frozen=True)
class Bump:
    repository: str
    commit: str
    chart: str
    old: str
    new: str

    @property
    def is_major(self) -> bool:
        return self.old.partition(".")[0] != self.new.partition(".")[0]

    def __str__(self) -> str:
        return f"{self.repository} {self.chart} {self.old} to {self.new} ({self.commit[:10]})"


def git(directory: Path, *arguments: str) -> bytes:
    identity = ("-c", "user.name=replay", "-c", "user.email=replay@example.com")
    return subprocess.run(["git", "-C", directory, *identity, *arguments], capture_output=True, check=True).stdout


def bumps(corpus: Path, repository: str) -> list[Bump]:
    """Every commit of the main line that changes a chart's version, in a seeded random order."""
    directory, since, _, _ = SAMPLES[repository]
    options = ("--first-parent", f"--since={since}", "--format=commit %H", "--patch", "--unified=0", "--no-renames")
    found = []
    commit = chart = old = ""
    log = git(corpus / repository, "log", *options, "--", f":(glob){directory}/*/Chart.yaml").decode(errors="replace")
    for line in log.splitlines():
        if line.startswith("commit "):
            commit = line.split()[1]
        elif line.startswith("+++ "):
            chart, old = line.removeprefix("+++ b/").removesuffix("/Chart.yaml"), ""
        elif line.startswith("-version:"):
            old = line.split()[1].strip("\"'")
        elif line.startswith("+version:") and old and (new := line.split()[1].strip("\"'")) != old:
            found.append(Bump(repository, commit, chart, old, new))
    random.Random(0).shuffle(found)
    return found


def extract(corpus: Path, bump: Bump, commit: str, into: Path) -> Path:
    """The chart at a commit. bitnami's `common` comes from the same commit; other dependencies are not at hand."""

    def unpack(directory: str, destination: Path) -> None:
        with tarfile.open(
            fileobj=io.BytesIO(git(corpus / bump.repository, "archive", f"{commit}:{directory}"))
        ) as archive:
            archive.extractall(destination, filter="data")

    unpack(bump.chart, into)
    if bump.repository == "bitnami+charts" and "name: common" in (into / "Chart.yaml").read_text():
        unpack("bitnami/common", into / "charts/common")
    return into


def replay(plane: ControlPlane, helm: Path, old: Path, new: Path) -> dict[str, Any]:
    """Hooks are left out, as no node would run them."""
    for chart in (old, new):
        if b"missing" in subprocess.run([helm, "dependency", "list", chart], capture_output=True).stdout:
            return {"install": "a dependency is not at hand"}
    namespace = plane.new_namespace()

    def run(*arguments: str | Path) -> str:
        done = plane.helm(helm, *arguments, "--namespace", namespace, "--no-hooks")
        return "" if done.returncode == 0 else done.stderr.partition("Error: ")[2].strip() or "failed"

    def holders() -> dict[str, str]:
        items = (item["metadata"] for path in HOLDERS_OF_DATA for item in plane.get(path)["items"])
        return {each["uid"]: each["name"] for each in items if "deletionTimestamp" not in each}

    try:
        if error := run("install", RELEASE, old):
            return {"install": error}
        before = holders()
        error = run("upgrade", RELEASE, new)
        after = holders()
        lost = sorted(name for uid, name in before.items() if uid not in after)
        return {"install": "", "upgrade": error, "lost": lost, "rollback": "" if error else run("rollback", RELEASE)}
    finally:
        clean_up(plane, helm, namespace)


def clean_up(plane: ControlPlane, helm: Path, namespace: str) -> None:
    plane.helm(helm, "uninstall", RELEASE, "--namespace", namespace, "--no-hooks")
    for path in LEFTOVERS:
        plane.request("DELETE", f"/apis/{path}?labelSelector=app.kubernetes.io/managed-by%3DHelm")
    plane.request("DELETE", f"/api/v1/namespaces/{namespace}/persistentvolumeclaims")
    plane.request("DELETE", f"/api/v1/namespaces/{namespace}")
    plane.request("DELETE", CRDS)
    plane.wait_for("the definitions to go", lambda: not plane.get(CRDS)["items"])


@contextmanager
def replays(
    corpus: Path, store: Path, helm: Path, play: Callable[[ControlPlane, Path, Path, Path], dict[str, Any]]
) -> Iterator[Callable[[Bump], dict[str, Any]]]:
    """Gives a bump's outcome from the store, or else from `play`. The API server starts only if it is needed."""
    rows = [json.loads(line) for line in store.read_text().splitlines()] if store.exists() else []
    known: dict[Bump, dict[str, Any]] = {Bump(**row["bump"]): row["outcome"] for row in rows}

    def played(bump: Bump) -> dict[str, Any]:
        running = plane()
        with TemporaryDirectory() as directory, suppress(ApiError, subprocess.SubprocessError, tarfile.TarError):
            commits = (f"{bump.commit}^", bump.commit)
            return play(running, helm, *(extract(corpus, bump, commit, Path(directory, commit)) for commit in commits))
        return {"install": "it could not be replayed"}

    def outcome(bump: Bump) -> dict[str, Any]:
        if bump not in known:
            known[bump] = played(bump)
            with store.open("a") as file:
                print(json.dumps({"bump": asdict(bump), "outcome": known[bump]}), file=file)
        return known[bump]

    with ExitStack() as stack:
        plane = cache(lambda: stack.enter_context(ControlPlane()))
        yield outcome


def record(corpus: Path, store: Path, helm: Path) -> Iterator[tuple[Bump, dict[str, Any]]]:
    """The bumps whose older version installs, each with what helm then did."""
    with replays(corpus, store, helm, replay) as outcome:
        for repository, (_, _, majors, others) in SAMPLES.items():
            wanted = Counter({True: majors, False: others})
            for bump in bumps(corpus, repository):
                if wanted[bump.is_major] and not outcome(bump)["install"]:
                    wanted[bump.is_major] -= 1
                    yield bump, outcome(bump)


@contextmanager
def as_change(corpus: Path, bump: Bump) -> Iterator[Path]:
    """A repository whose `chart` is the old version at HEAD and the new one in the work tree, both without `ci/`."""
    with TemporaryDirectory() as directory:
        root = Path(directory)
        shutil.rmtree(extract(corpus, bump, f"{bump.commit}^", root / "chart") / "ci", ignore_errors=True)
        for command in (("init",), ("add", "--all", "--force"), ("commit", "--message", "old")):
            git(root, *command)
        shutil.rmtree(root / "chart")
        shutil.rmtree(extract(corpus, bump, bump.commit, root / "chart") / "ci", ignore_errors=True)
        yield root


def predict(corpus: Path, bump: Bump, helm: str) -> dict[str, Any]:
    options = ["--base=HEAD", f"--release-name={RELEASE}", f"--kube-version={programs.KUBERNETES}"]
    options += [f"--helm-version={helm}", "--offline", "--jobs=1", "--format=json"]
    with as_change(corpus, bump) as root:
        done = subprocess.run([sys.executable, "-m", "chartlint", "check", *options], cwd=root, capture_output=True)
    if done.returncode > 1:
        sys.exit(f"{bump}: {done.stderr.decode()}")
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def what_happened(outcome: dict[str, Any]) -> str:
    if "execution error at" in outcome["upgrade"]:
        return "refused by the chart"
    if outcome["upgrade"]:
        return "refused for an immutable field" if IMMUTABLE.search(outcome["upgrade"]) else "failed otherwise"
    if outcome["lost"]:
        return "worked, and deleted a claim, CRD or Namespace"
    return "worked, but the rollback failed" if outcome["rollback"] else "worked"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("outcomes", type=Path)
    parser.add_argument("--helm", choices=["3", "4"], default="3")
    options = parser.parse_args()
    helm = programs.helm(options.helm)
    version = subprocess.check_output([helm, "version", "--template", "{{.Version}}"], text=True)
    replayed = list(record(options.corpus, options.outcomes, helm))
    print(f"{len(replayed)} pairs, {sum(bump.is_major for bump, _ in replayed)} of them major; Helm {version}")
    table: Counter[tuple[str, str]] = Counter()
    for bump, outcome in replayed:
        findings = predict(options.corpus, bump, version)["findings"]
        said = sorted({each["rule"] for each in findings if each["level"] == "error" or each["rule"] in FORECASTS})
        table[what_happened(outcome), ", ".join(said) or "none"] += 1
        if said or what_happened(outcome) != "worked":
            print(f"{bump}: {what_happened(outcome)}: {(outcome['upgrade'] or outcome['rollback'])[:300]}")
            for finding in findings:
                print(f"    {finding['level']}[{finding['rule']}] {finding['message']}", flush=True)
    print("\n| helm upgrade | chartlint's findings | pairs |\n|---|---|---|")
    for (happened, rules), count in sorted(table.items()):
        print(f"| {happened} | {rules} | {count} |")


if __name__ == "__main__":
    main()
