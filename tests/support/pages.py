"""The examples on the rules' pages, as files and a command.

A page opens with `# family/name`, one sentence, a paragraph and a line that starts with `**Level:**`. Its examples are
in these sections; prose between their blocks, and any other section, is free.

`## Before` (only for a rule about a change)
    Files that are committed as HEAD. The failing example's command then has `--base HEAD`.
`## Failing example`
    Files, on top of those, and one `console` block: `$ chartlint check …`, then lines of what that prints. They must
    come in the real order and hold the title line of every finding of the page's rule; any other may be left out.
`## Fixed example`
    Files, on top of the failing example's. The same command, or that of a `console` block here, must then give no
    finding of the page's rule and no error of another.

A file is a line that holds only its path in backticks, an empty line, and a fenced block. The line
"`path` is removed." takes one away.

The files form a git repository, so they can be a chart, loose manifests or a Flux layout. A `templates/` folder with
no Chart.yaml beside it gets one: version 1.0.0, named after its folder, or `web` at the top. Commands run `--offline`.
"""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from tests.support import cli

CATALOGUE = Path(__file__).parents[2] / "rules"

_PARTS = re.compile(
    r"^## (?P<heading>[^\n]+)$"
    r"|^`(?P<removed>[^`\s]+)` is removed\.$"
    r"|^(?:`(?P<path>[^`\s]+)`\n\n)?(?P<fence>`{3,})(?P<language>[\w-]*)\n(?P<text>.*?)^(?P=fence)$",
    re.M | re.S,
)


@dataclass(frozen=True)
class Example:
    files: dict[str, str]  # the whole tree
    arguments: tuple[str, ...] = ()  # those after `chartlint check`
    shown: tuple[str, ...] = ()
    before: "Example | None" = None

    def write(self, root: Path) -> Path:
        old = self.before.files if self.before else {}
        cli.commit(root, {name: text.encode() for name, text in old.items()})
        return cli.write(root, dict.fromkeys(old) | {name: text.encode() for name, text in self.files.items()})

    def check(self, root: Path, *more: str) -> cli.Report:
        """Write it to the new folder `root`, and check it. Of an option that is given twice, the later one counts."""
        return cli.check(self.write(root), *self.arguments, *more)


@dataclass(frozen=True)
class Page:
    rule: str
    failing: Example
    fixed: Example


def rule_ids() -> list[str]:
    return sorted(path.relative_to(CATALOGUE).with_suffix("").as_posix() for path in CATALOGUE.glob("*/*.md"))


def rules_on_files() -> list[str]:
    """The pages of `cluster/` show a cluster, not files. tests/live/test_audit.py holds them to what is printed."""
    return [rule_id for rule_id in rule_ids() if not rule_id.startswith("cluster/")]


def page(rule: str) -> Page:
    files, consoles = _sections((CATALOGUE / f"{rule}.md").read_text(encoding="utf-8"))
    assert "Failing example" in consoles, f"{rule} has no `## Failing example` with a console block"
    assert files.get("Fixed example") or "Fixed example" in consoles, (
        f"{rule} has no `## Fixed example` that changes anything"
    )
    old = files.get("Before", {})
    before = Example(_tree(old)) if old else None
    broken = old | files["Failing example"]
    failing = Example(_tree(broken), *_command(consoles["Failing example"]), before)
    arguments, shown = _command(consoles["Fixed example"]) if "Fixed example" in consoles else (failing.arguments, ())
    return Page(rule, failing, Example(_tree(broken | files["Fixed example"]), arguments, shown, before))


def _sections(markdown: str) -> tuple[dict[str, dict[str, str | None]], dict[str, str]]:
    heading, consoles = "", dict[str, str]()
    files: dict[str, dict[str, str | None]] = {heading: {}}
    for part in _PARTS.finditer(markdown):
        if part["heading"]:
            heading = part["heading"]
            files[heading] = {}
        elif part["removed"] or part["path"]:
            files[heading][part["removed"] or part["path"]] = part["text"]
        elif part["language"] == "console":
            consoles.setdefault(heading, part["text"])
    return files, consoles


def _tree(files: dict[str, str | None]) -> dict[str, str]:
    tree = {name: text for name, text in files.items() if text is not None}
    directories = {found[1] or "" for name in tree if (found := re.match(r"(?:(.*?)/)??templates/", name))}
    return {
        name: str(text) for directory in sorted(directories) for name, text in cli.chart(at=directory).items()
    } | tree


def _command(console: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    command, *shown = console.splitlines()
    words = shlex.split(command)
    assert words[:3] == ["$", "chartlint", "check"], f"not a `chartlint check`: {command}"
    return tuple(words[3:]), tuple(line for line in shown if line.strip())
