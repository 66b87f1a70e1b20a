"""Writes the Markdown of `chartlint diff` for a Flux repository's last commits, and compares its cost with `check`.

    python -m benchmarks.diff_commits CHECKOUT DIRECTORY [--commits 5] [--step 1] [--until DATE] [--chart-mirror DIR]

CHECKOUT has its public URL as `origin`, and is not changed. The commits are those on the first-parent line that touch
a YAML file outside `.github`. With `--step N` every Nth of them is taken.
"""

import argparse
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import corpus
from benchmarks.diff import timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--commits", type=int, default=5, metavar="N")
    parser.add_argument("--step", type=int, default=1, metavar="N")
    parser.add_argument("--until", default="2100-01-01", metavar="DATE")
    parser.add_argument("--chart-mirror", type=Path)
    parser.add_argument("--timed", type=int, default=1, metavar="N", help="how many commits also get a `check --base`")
    arguments = parser.parse_args()

    log = ["git", "log", "--first-parent", "--min-parents=1", "--format=%h %s", f"--until={arguments.until}"]
    log += [f"-{arguments.commits * arguments.step}", "--", "*.yaml", "*.yml", ":!.github"]
    commits = subprocess.check_output(log, cwd=arguments.checkout, text=True).splitlines()[:: arguments.step]
    options = ["--base=HEAD^", *([f"--chart-mirror={arguments.chart_mirror}"] if arguments.chart_mirror else [])]
    arguments.directory.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as directory:
        clone = corpus.clone(arguments.checkout, Path(directory) / "clone")
        for number, title in enumerate(commits):
            commit = title.split()[0]
            subprocess.run(["git", "reset", "--quiet", "--hard", commit], cwd=clone, check=True)
            markdown, seconds = timed(clone, "diff", "--format=markdown", *options)
            (arguments.directory / f"{arguments.checkout.name}-{commit}.md").write_text(f"> {title}\n\n{markdown}")
            cost = f"diff {seconds:.1f} s"
            if number < arguments.timed:
                check = timed(clone, "check", *options)[1]
                cost += f", check --base {check:.1f} s, ratio {seconds / check:.2f}"
            print(f"{title[:80]}: {cost}", flush=True)


if __name__ == "__main__":
    main()
