"""For each commit that repairs a fault, tells whether its parent has a finding that the commit no longer has.

    python -m benchmarks.repairs CORPUS [--chart-mirror DIRECTORY] [--commits benchmarks/repairs.yaml]

Each run checks the directories of the files that the commit changes. Notes do not count.
"""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks import corpus
from chartlint.documents.reader import read_one


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--chart-mirror", type=Path)
    parser.add_argument("--commits", type=Path, default=Path(__file__).with_suffix(".yaml"))
    arguments = parser.parse_args()
    options = ["--chart-mirror", str(arguments.chart_mirror.resolve())] if arguments.chart_mirror else []

    results = []
    for repository, faults in read_one(arguments.commits.read_text()).value.items():
        with tempfile.TemporaryDirectory() as directory:
            clone = corpus.clone(corpus.checkout(arguments.corpus, repository), Path(directory) / "clone")
            for commit, fault in faults.items():
                results.append(gone := _repaired(clone, commit, options))
                print(f"{'found' if gone else 'missed'}: {repository} {commit}: {fault}")
                print(*(f"  {f['level']}[{f['rule']}] {f['message']}\n" for f in gone), sep="", end="", flush=True)
    with_error = sum(any(finding["level"] == "error" for finding in gone) for gone in results)
    print(f"{sum(map(bool, results))} of {len(results)} found, {with_error} of them with an error")


def _repaired(clone: Path, commit: str, options: Sequence[str]) -> list[Any]:
    changed = subprocess.check_output(["git", "diff", "--name-only", f"{commit}^", commit], cwd=clone, text=True)
    arguments = [*options, *{str(Path(file).parent) for file in changed.splitlines()}]
    before, after = (_findings(clone, revision, arguments) for revision in (f"{commit}^", commit))
    return [finding for key, finding in before.items() if key not in after]


def _findings(clone: Path, revision: str, arguments: Sequence[str]) -> dict[tuple[str, str], Any]:
    # The branch stays checked out, because a Flux source is this work tree only if it follows that branch.
    subprocess.run(["git", "reset", "--quiet", "--hard", revision], cwd=clone, check=True)
    report = corpus.report(clone, arguments)
    assert not report["failures"], report["failures"]
    return {(found["rule"], found["message"]): found for found in report["findings"] if found["level"] != "note"}


if __name__ == "__main__":
    main()
