"""Checks each of a Flux repository's last commits against its parent, and prints every distinct error.

    python -m benchmarks.replay CHECKOUT REPORTS.jsonl [--commits 100] [--warnings]

CHECKOUT has its public URL as `origin`, and is not changed. The commits are those on the first-parent line that touch
a YAML file outside `.github`. A commit that REPORTS.jsonl already holds is not checked again.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from benchmarks import corpus

Report = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("reports", type=Path)
    parser.add_argument("--commits", type=int, default=100, metavar="N")
    parser.add_argument("--warnings", action="store_true", help="print the warnings too")
    arguments = parser.parse_args()

    paths = ("*.yaml", "*.yml", ":!.github")
    log = ("git", "rev-list", "--first-parent", "--min-parents=1", f"-{arguments.commits}", "HEAD", "--", *paths)
    commits = subprocess.check_output(log, cwd=arguments.checkout, text=True).split()[::-1]
    with arguments.reports.open("a+") as file:
        file.seek(0)
        known = {report["commit"]: report for report in map(json.loads, file)}
        for report in _replay(arguments.checkout, [commit for commit in commits if commit not in known]):
            known[report["commit"]] = report
            print(json.dumps(report), file=file, flush=True)

    reports = [known[commit] for commit in commits]
    for level in ("error", "warning") if arguments.warnings else ("error",):
        _print_findings(reports, level)
    crashes = [f"{report['commit'][:10]}: {failure}" for report in reports for failure in report["failures"]]
    print(*crashes, f"{len(reports)} commits, {len(crashes)} crashes", sep="\n")
    sys.exit(bool(crashes))


def _replay(checkout: Path, commits: Iterable[str]) -> Iterator[Report]:
    with tempfile.TemporaryDirectory() as directory:
        clone = corpus.clone(checkout, Path(directory) / "clone")
        for commit in commits:
            # The branch stays checked out, because a Flux source is this work tree only if it follows that branch.
            subprocess.run(["git", "reset", "--quiet", "--hard", commit], cwd=clone, check=True)
            report = corpus.report(clone, ["--base", "HEAD^"])
            yield {"commit": commit, "findings": report["findings"], "failures": report["failures"]}


def _print_findings(reports: Iterable[Report], level: str) -> None:
    commits = defaultdict(list)
    for report in reports:
        for finding in report["findings"]:
            if finding["level"] == level:
                commits[finding["rule"], finding["file"], finding["message"]].append(report["commit"][:10])
    for (rule, file, message), found_in in commits.items():
        print(f"{level}[{rule}] {file}, in {len(set(found_in))} commits from {found_in[0]}\n  {message}")
    print(f"{len(commits)} distinct {level}s")


if __name__ == "__main__":
    main()
