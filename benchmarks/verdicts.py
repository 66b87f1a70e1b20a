"""Compares chartlint's errors with what a real `helm install` did, chart by chart.

    python -m benchmarks.verdicts CORPUS VERDICTS [--only TEXT] [--jobs N]

VERDICTS holds an OWNER+NAME.tsv for each repository, with the columns chart, verdict and detail. Exit 1 if a chart
that failed has no error, or chartlint crashed. Errors on accepted charts are listed: each may be true of a hook,
of an upgrade or of running Pods, so they have to be read.
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import corpus

_HELM = "3.19.0"  # that made the verdicts
_COLUMNS = ("unserved caught", "invalid caught", "accepted with an error", "accepted, partly unchecked", "crashes")


@dataclass(frozen=True)
class Verdict:
    chart: str
    verdict: str
    detail: str

    @property
    def lacks_builtin_api(self) -> bool:
        groups = (api.split()[0].rpartition("/")[0] for api in self.detail.split(", ") if api)
        return self.verdict == "unserved" and any(_is_builtin(group) for group in groups)


def main() -> int:
    parser = corpus.parser(__doc__)
    parser.add_argument("verdicts", type=Path, help="the folder of verdict files")
    parser.add_argument("--only", default="", metavar="TEXT", help="only charts whose OWNER+NAME/PATH holds this")
    parser.add_argument("--jobs", metavar="N", help="passed on to chartlint")
    arguments = parser.parse_args()
    rows: dict[str, Counter[str]] = {}
    for file in sorted(arguments.verdicts.glob("*.tsv")):
        if verdicts := [verdict for verdict in _read(file) if arguments.only in f"{file.stem}/{verdict.chart}"]:
            paths = [verdict.chart for verdict in verdicts] if arguments.only else []
            jobs = ["--jobs", arguments.jobs] if arguments.jobs else []
            rows[file.stem] = _compare(corpus.checkout(arguments.corpus, file.stem), verdicts, [*jobs, *paths])
    if not rows:
        parser.error(f"{arguments.verdicts} holds no verdict to compare with")
    total = sum(rows.values(), Counter[str]())
    print(f"\n| repository | {' | '.join(_COLUMNS)} |\n|---{'|---' * len(_COLUMNS)}|")
    for name, count in (*rows.items(), ("all", total)):
        cells = (
            f"{count['unserved'] - count['missed unserved']} of {count['unserved']}",
            f"{count['invalid'] - count['missed invalid']} of {count['invalid']}",
            f"{count['blamed']} of {count['accepted']}",
            str(count["unchecked"]),
            str(count["crashes"]),
        )
        print(f"| {name.replace('+', '/')} | {' | '.join(cells)} |")
    return int(bool(total["missed unserved"] or total["missed invalid"] or total["crashes"]))


def _read(file: Path) -> Iterator[Verdict]:
    for number, line in enumerate(file.read_text().splitlines(), 1):
        chart, verdict, detail, *_ = (*line.split("\t"), "", "")
        if verdict not in ("accepted", "unserved", "invalid", "unrendered", "skipped"):
            sys.exit(f"error: {file}:{number}: {verdict!r} is no verdict")
        yield Verdict(chart, verdict, detail)


def _compare(repository: Path, verdicts: list[Verdict], arguments: list[str]) -> Counter[str]:
    report = corpus.check(repository, arguments)
    errors = _errors_by_release(report)
    unchecked = {entry["subject"]: entry["reason"] for entry in report["unchecked"]}
    count = Counter[str]()

    def note(key: str, heading: str, lines: list[str]) -> None:
        count[key] += 1
        print(f"{repository.name}: {heading}", *(f"    {line}" for line in lines), sep="\n", flush=True)

    for failure in report["failures"]:
        note("crashes", "CRASH", [failure])
    for verdict in verdicts:
        found = errors[verdict.chart]
        if verdict.lacks_builtin_api:
            count["unserved"] += 1
            if not any(error["rule"].startswith("skew/") for error in found):
                note("missed unserved", f"MISSED {verdict.chart}", [verdict.detail])
        elif verdict.verdict == "invalid":
            count["invalid"] += 1
            if found := found or _errors_as_installed(repository, verdict):
                note("caught", f"caught {verdict.chart}", [verdict.detail, *map(_described, found)])
            else:
                note("missed invalid", f"MISSED {verdict.chart}", [verdict.detail])
        elif verdict.verdict == "accepted":
            count["accepted"] += 1
            if found:
                note("blamed", f"READ {verdict.chart}, which was accepted", list(map(_described, found)))
            elif verdict.chart in unchecked:
                note("unchecked", f"unchecked: {verdict.chart}: {unchecked[verdict.chart]}", [])
    return count


def _errors_by_release(report: dict[str, Any]) -> defaultdict[str, list[dict[str, Any]]]:
    """A render with a `ci/` file has a label of its own, and no verdict."""
    errors = defaultdict(list)
    for finding in report["findings"]:
        for release in finding["releases"] if finding["level"] == "error" else ():
            errors[release].append(finding)
    return errors


def _errors_as_installed(repository: Path, verdict: Verdict) -> list[dict[str, Any]]:
    """With the Helm of the real install, and its namespace, named after the repository, where the detail shows it."""
    stem = re.sub(r"[^a-z0-9]", "", repository.name.lower())[:12]
    namespace = re.search(rf"{stem}-\d+", verdict.detail)
    arguments = ["--helm-version", _HELM, "--namespace", namespace[0] if namespace else "default", verdict.chart]
    return _errors_by_release(corpus.check(repository, arguments))[verdict.chart]


def _is_builtin(group: str) -> bool:
    """By the name alone, so that a gap in chartlint's table cannot hide a miss."""
    return "." not in group or group.endswith(".k8s.io")


def _described(finding: dict[str, Any]) -> str:
    return f"{finding['file']}:{finding['line']}: {finding['rule']}: {finding['message']}"


if __name__ == "__main__":
    sys.exit(main())
