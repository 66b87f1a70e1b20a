"""Deploys the rule pages' examples that have Flux objects, and compares Flux's conditions with chartlint's report.

    python -m benchmarks.flux_controllers.examples PROGRAMS FLUX RESULTS.jsonl [--cases DIRECTORY] [--only TEXT]

PROGRAMS holds the three controllers of the Flux version FLUX, and their CRDs. With `--cases`, it deploys the cases of
that directory instead: each has `broken/` or `fixed/`, a `case.yaml` with `args`, and perhaps `before/`.
chartlint checks each tree for that Flux and for the control plane's Kubernetes, whatever the example asks for. A tree
that RESULTS.jsonl already holds is not deployed again.
"""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import corpus
from benchmarks.flux_controllers.deploy import deploy, read_tree
from chartlint.documents.reader import read_one
from tests.support import pages, programs
from tests.support.pages import Example

Result = dict[str, Any]
_DEPLOYER = re.compile(r"^apiVersion: (helm|kustomize)\.toolkit\.fluxcd\.io/", re.M)
_VERSION_OPTIONS = ("--kube-version", "--flux-version", "--helm-version")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", type=Path)
    parser.add_argument("flux")
    parser.add_argument("results", type=Path)
    parser.add_argument("--cases", type=Path)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()

    examples = {
        name: example
        for name, example in (_cases(arguments.cases) if arguments.cases else _of_pages())
        if re.search(arguments.only, name) and any(map(_DEPLOYER.search, example.files.values()))
    }
    with arguments.results.open("a+") as file, ThreadPoolExecutor(3) as pool:
        file.seek(0)
        deployed = {result["name"]: result for result in map(json.loads, file)}
        missing = [item for item in examples.items() if item[0] not in deployed]
        for result in pool.map(partial(_deployed, arguments.programs), missing):
            deployed[result["name"]] = result
            print(json.dumps(result), file=file, flush=True)
        reports = pool.map(partial(_findings, arguments.flux), examples.values())

    counts = Counter[str]()
    for name, findings in zip(examples, reports, strict=True):
        counts[verdict := _verdict(findings, deployed[name])] += 1
        if not verdict.startswith("agree"):
            print(f"{name}: {verdict}")
            print(*(f"  chartlint: {f['level']} {f['rule']} [{f['outcome']}]\n" for f in findings), end="", sep="")
            print(
                *(f"  {title}: {text.strip()}\n" for title, text in deployed[name]["failures"].items()), end="", sep=""
            )
    print(*(f"{count} {verdict}" for verdict, count in sorted(counts.items())), sep="\n")
    sys.exit(any(verdict.startswith("disagree") for verdict in counts))


def _verdict(findings: list[Any], real: Result) -> str:
    errors, is_harmed = [f for f in findings if f["level"] == "error"], real["failures"] or real["deleted"]
    said = "\n".join([*real["failures"].values(), real["errors"]])
    if real["base_failures"]:
        return "not judged: the base does not deploy"
    if errors and not is_harmed:
        return "disagree: an error, and Flux is ready"
    if errors:
        patterns = [".*".join(map(re.escape, error["outcome"].split("…"))) for error in errors]
        has_words = any(re.search(pattern, said, re.S) for pattern in patterns)
        return "agree: an error, and it fails so" if has_words else "disagree: it fails with other words"
    if findings:
        return "agree: a warning, and it fails" if is_harmed else "agree: a warning whose condition does not occur"
    return "disagree: no finding, and it fails" if real["failures"] else "agree: no finding, and it is ready"


def _of_pages() -> Iterator[tuple[str, Example]]:
    for page in map(pages.page, pages.rules_on_files()):
        yield f"{page.rule} failing", page.failing
        yield f"{page.rule} fixed", page.fixed


def _cases(directory: Path) -> Iterator[tuple[str, Example]]:
    for file in sorted(directory.glob("*/case.yaml")):
        case, arguments = file.parent, tuple(map(str, read_one(file.read_text()).value.get("args", ())))
        before = Example(dict(read_tree(case / "before"))) if (case / "before").is_dir() else None
        for tree in filter(Path.is_dir, (case / "broken", case / "fixed")):
            base = ("--base", "HEAD") if before else ()
            yield f"{case.name} {tree.name}", Example(dict(read_tree(tree)), (*arguments, *base), before=before)


def _deployed(directory: Path, item: tuple[str, Example]) -> Result:
    name, example = item
    mirror = dict(zip(example.arguments, example.arguments[1:], strict=False)).get("--chart-mirror", "")
    revisions = [side.files for side in (example.before, example) if side]
    return {"name": name, **vars(deploy(directory, revisions, mirror))}


def _findings(flux: str, example: Example) -> list[Any]:
    words = zip(("", *example.arguments), example.arguments, strict=False)
    arguments = [word for before, word in words if before not in _VERSION_OPTIONS and word not in _VERSION_OPTIONS]
    with tempfile.TemporaryDirectory() as directory:
        target = ("--flux-version", flux, "--kube-version", programs.KUBERNETES)
        report = corpus.report(example.write(Path(directory)), [*arguments, *target])
    assert not report["failures"], report["failures"]
    return [finding for finding in report["findings"] if finding["level"] != "note"]


if __name__ == "__main__":
    main()
