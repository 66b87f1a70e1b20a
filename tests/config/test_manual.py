"""The pages on adoption are scripts: their files are written and their commands run, in order."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support import cli

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"^(?:`(?P<path>[^`\s]+)`\n\n)?```(?P<language>\w+)\n(?P<text>.*?)^```$", re.M | re.S)


@pytest.mark.parametrize("page", ["reference/configuration", "reference/references", "guides/adopting"])
def test_the_page_shows_what_happens(repo, page):
    for block in BLOCK.finditer((DOCS / f"{page}.md").read_text()):
        if block["language"] != "console":
            directory, is_chart, _ = block["path"].partition("/templates/")
            repo.write(cli.chart(at=directory) if is_chart else {}).write({block["path"]: block["text"]})
            continue
        for command, *shown in map(str.splitlines, re.split(r"^\$ ", block["text"], flags=re.M)[1:]):
            printed = "".join(_output(repo, *shlex.split(part)) for part in command.split(" && "))
            rest = iter(printed.splitlines())
            assert all(line in rest for line in shown), printed


def _output(repo, program, *args):
    if program == "git":
        return cli.git(repo.root, *args)
    options = ["--offline", "--jobs=1"] if args[0] in ("check", "baseline") else []
    result = repo.run(*args, *options)
    assert result.code != 2, result.stderr
    return result.stdout
