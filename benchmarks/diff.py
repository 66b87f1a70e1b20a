"""Holds the objects that `chartlint diff` lists against those that a real `helm upgrade` changes.

    python -m benchmarks.diff CORPUS OUTCOMES.jsonl

CORPUS is as for `benchmarks.upgrades`. What helm did is kept in OUTCOMES.jsonl, so a second run only runs chartlint.
"""

import argparse
import json
import resource
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.upgrades import CRDS, RELEASE, SAMPLES, Bump, as_change, bumps, clean_up, git, replays
from chartlint.model.data import dig, leaves
from tests.support import programs
from tests.support.control_plane import ApiError, ControlPlane

PAIRS = 5  # of each repository: this many major bumps, and as many others
PAIRS_THAT_DELETE = 4  # and this many more, which remove a template
NAMESPACE = "demo"
BOOKKEEPING = ("resourceVersion", "generation", "managedFields")
GENERATION = "deprecated.daemonset.template.generation"  # the API server counts in this annotation
WITHOUT_EFFECT = ("hook", "kept", "not applied")


def upgrade(plane: ControlPlane, helm: Path, old: Path, new: Path) -> dict[str, Any]:
    """Each object that the API server stores differently afterwards, with the names of the fields that differ."""
    namespace = plane.new_namespace()

    def run(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return plane.helm(helm, *arguments, "--namespace", namespace)

    def stored(manifest: str) -> dict[str, Any]:
        command = ("get", "--filename=-", "--namespace", namespace, "--ignore-not-found", "--output=json")
        done = plane.kubectl(*command, stdin=manifest)
        if done.returncode:  # as for objects in other namespaces
            raise ApiError(0, done.stderr)
        found = json.loads(done.stdout or '{"items": []}')
        definitions = [item | {"kind": "CustomResourceDefinition"} for item in plane.get(CRDS)["items"]]
        return {
            f"{item['kind']} {item['metadata']['name']}".replace(namespace, NAMESPACE): {
                **{key: value for key, value in item.items() if key not in ("status", "apiVersion")},
                "metadata": {key: value for key, value in item["metadata"].items() if key not in BOOKKEEPING},
            }
            for item in (*found.get("items", [found]), *definitions)
            if "deletionTimestamp" not in item["metadata"]
        }

    try:
        if run("install", RELEASE, old, "--no-hooks").returncode:
            return {"skipped": "it does not install"}
        before = stored(manifest := run("get", "manifest", RELEASE).stdout)
        if run("upgrade", RELEASE, new, "--no-hooks").returncode:
            return {"skipped": "the upgrade fails"}
        after = stored(manifest) | stored(run("get", "manifest", RELEASE).stdout)
        objects = {name: ["added"] for name in after.keys() - before.keys()}
        objects |= {name: ["removed"] for name in before.keys() - after.keys()}
        for name in before.keys() & after.keys():
            then, now = before[name], after[name]
            paths = {path for side in (then, now) for path, _ in leaves(side) if dig(then, *path) != dig(now, *path)}
            if then != now:
                objects[name] = ["changed", *sorted({str(path[-1]) for path in paths})]
        return {"objects": objects, "unchanged": len(after.keys() - objects.keys())}
    finally:
        clean_up(plane, helm, namespace)


def record(corpus: Path, store: Path, helm: Path) -> Iterator[tuple[Bump, dict[str, Any]]]:
    """The first bumps, in their seeded order, that install and upgrade."""
    with replays(corpus, store, helm, upgrade) as outcome:
        for repository in SAMPLES:
            wanted = Counter(major=PAIRS, other=PAIRS, deleting=PAIRS_THAT_DELETE)
            deleting = _removals(corpus, repository)
            for bump in bumps(corpus, repository):
                group = "major" if bump.is_major else "other"
                group = "deleting" if not wanted[group] and (bump.commit, bump.chart) in deleting else group
                if wanted[group] and "objects" in outcome(bump):
                    wanted[group] -= 1
                    yield bump, outcome(bump)


def _removals(corpus: Path, repository: str) -> set[tuple[str, str]]:
    """The commits that remove a template, each with the chart."""
    directory, since, _, _ = SAMPLES[repository]
    options = ("--first-parent", f"--since={since}", "--format=%H", "--name-only", "--diff-filter=D", "--no-renames")
    found, commit = set(), ""
    for line in git(corpus / repository, "log", *options, "--", f":(glob){directory}/*/templates/*.yaml").split():
        chart, is_file, _ = line.decode().partition("/templates/")
        if is_file:
            found.add((commit, chart))
        else:
            commit = chart
    return found


def timed(root: Path, *arguments: str) -> tuple[str, float]:
    """The output, and the CPU seconds of chartlint and of all that it runs."""
    start = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "chartlint", *arguments, "--offline", "--jobs=1", "--no-cache"]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stderr)
    end = resource.getrusage(resource.RUSAGE_CHILDREN)
    return done.stdout, end.ru_utime + end.ru_stime - start.ru_utime - start.ru_stime


def predict(corpus: Path, bump: Bump, helm: str) -> tuple[dict[str, Any], float, float]:
    """The diff, its CPU seconds, and those of `check --base`."""
    with as_change(corpus, bump) as root:
        options = ["chart", "--base=HEAD", f"--release-name={RELEASE}", f"--namespace={NAMESPACE}", "--format=json"]
        options += [f"--kube-version={programs.KUBERNETES}", f"--helm-version={helm}"]
        text, seconds = timed(root, "diff", *options)
        return json.loads(text), seconds, timed(root, "check", *options)[1]


def verdicts(real: dict[str, list[str]], report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    objects = (obj for change in report["changes"] for obj in change["objects"])
    listed = {f"{obj['kind']} {obj['name']}": obj for obj in objects if obj["effect"] not in WITHOUT_EFFECT}
    for name in sorted(real.keys() | listed.keys()):
        action, *fields = (word for word in real.get(name, [""]) if word != GENERATION)
        noise = [entry["path"] for entry in report["left_out"] if f"{entry['kind']} {entry['name']}" == name]
        if name in listed:
            paths = [field["path"] for field in listed[name]["fields"]]
            is_right = listed[name]["action"] == action
            yield f"listed, and {action}" if is_right else "WRONG: listed, but not so", f"{name} {paths}"
        elif noise and all(any(path.endswith(field) for path in noise) for field in fields):
            yield "changed only in fields that it left out as noise", name
        else:
            yield "WRONG: not listed", f"{name} {action} {fields}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("outcomes", type=Path)
    options = parser.parse_args()
    helm = programs.helm("3")
    version = subprocess.check_output([helm, "version", "--template", "{{.Version}}"], text=True)
    table: Counter[str] = Counter()
    exact, costs = [], []
    for bump, outcome in list(record(options.corpus, options.outcomes, helm)):
        report, *seconds = predict(options.corpus, bump, version)
        found = list(verdicts(outcome["objects"], report))
        table.update(verdict for verdict, _ in found)
        table["not listed, and unchanged"] += outcome["unchanged"]
        wrong = [f"{verdict}: {name}" for verdict, name in found if verdict.startswith("WRONG")]
        print(f"{bump}: diff {seconds[0]:.2f} s, check {seconds[1]:.2f} s", *wrong, sep="\n    ", flush=True)
        exact.append(not wrong)
        costs.append(seconds)
    print(f"\n{sum(exact)} of {len(exact)} pairs are exact; Helm {version}\n\n| Objects | Count |\n|---|---|")
    print(*(f"| {verdict} | {count} |" for verdict, count in sorted(table.items())), sep="\n")
    diff, check = map(sum, zip(*costs, strict=True))
    worst = max(one / other for one, other in costs)
    print(f"\nCPU: diff {diff:.1f} s, check --base {check:.1f} s, ratio {diff / check:.2f}; at worst {worst:.2f}")


if __name__ == "__main__":
    main()
