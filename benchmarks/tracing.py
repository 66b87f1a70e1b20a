"""Measures how often a rendered `apiVersion`, `metadata.name` or `image` is traced to the line that writes it.

    python -m benchmarks.tracing CORPUS [--only TEXT] [--sample N] [--jobs N]

The proof shares nothing with the tracer. The claimed line is edited so that the key which it writes gets a suffix
of its own, as in `image-traced-7:`. Plain `helm template` renders the edited chart, and the claim is right if that
very field of that very object now has that suffix. Exit 1 below 95%.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import corpus
from chartlint.documents.reader import read_all
from chartlint.helm.chart import Chart
from chartlint.kube import apis
from chartlint.model.data import KeyPath, dig, dotted, leaves, map_at
from chartlint.model.location import Location
from chartlint.model.pointer import Field
from chartlint.model.resource import ResourceClass
from chartlint.model.semver import Version, parse_version
from chartlint.model.target import Target
from chartlint.system.parallel import cores, parallel_map
from chartlint.workspace.input import InputKind
from chartlint.workspace.loaders.chart.standalone import StandaloneChart
from chartlint.workspace.tools import Settings
from chartlint.workspace.workspace import open_workspace

_FIELDS = ("apiVersion", "metadata.name", "image")
_TARGET = Target(parse_version(corpus.KUBERNETES) or Version(1, 0))
_SEED = 1
_ACTION = re.compile(r"(\{\{-?\s*)(.*?)(\s*-?\}\})", re.S)
_WRITES_NOTHING = re.compile(r"(if|else|end|range|with|define|block)\b|/\*|\$\w*\s*:?=")


@dataclass(frozen=True)
class Claim:
    field: str
    template: str  # the object's, as Helm names it
    document: int
    path: KeyPath
    location: Location

    @property
    def edit(self) -> tuple[str, str, int, str]:
        return self.location.file, self.location.member, self.location.line, str(self.path[-1])


def main() -> int:
    parser = corpus.parser(__doc__)
    parser.add_argument("--only", default="", metavar="TEXT", help="only charts whose OWNER+NAME/PATH holds this")
    parser.add_argument("--sample", type=int, metavar="N", help="at most N charts a repository, by a fixed seed")
    parser.add_argument("--jobs", type=int, default=cores(), metavar="N")
    arguments = parser.parse_args()
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for name in corpus.CHART_REPOSITORIES:
        charts = [chart for chart in _charts(arguments.corpus, name) if arguments.only in f"{name}/{chart.subject}"]
        if arguments.sample is not None:
            charts = random.Random(_SEED).sample(charts, min(arguments.sample, len(charts)))
        for claims in parallel_map(measure, charts, arguments.jobs):
            rows[name]["charts"] += bool(claims)
            for claim, right in claims.items():
                rows[name].update([claim.field, *([f"right {claim.field}"] if right else [])])
                if not right:
                    print(
                        f"{name}: {claim.location}: {dotted(claim.path)}: {claim.location.snippet.strip()}", flush=True
                    )
    total = sum(rows.values(), Counter[str]())
    print(f"\n| repository | charts | {' | '.join(f'`{field}`' for field in _FIELDS)} | all |\n{'|---' * 6}|")
    for name, count in (*rows.items(), ("all", total)):
        cells = " | ".join(f"{count[f'right {field}']} of {count[field]}" for field in _FIELDS)
        print(f"| {name.replace('+', '/')} | {count['charts']} | {cells} | {_share(count):.2%} |")
    return int(_share(total) < 0.95)


def measure(unit: StandaloneChart) -> dict[Claim, bool]:
    """Each claim about a chart with its default values, and whether helm bears it out."""
    built = unit.build()
    if built.kind is not InputKind.RELEASE or not built.release.rendered:
        return {}
    fields = [
        (name, Field(resource, path))
        for resource in built.release.resources
        if resource.role is not ResourceClass.CRD
        for name, path in _fields(resource.body)
    ]
    claims = [
        Claim(name, origin.file, origin.document, (*origin.prefix, *field.path), trace.location)
        for (name, field), trace in zip(fields, built.locate([field for _, field in fields]), strict=True)
        for origin in [field.resource.origin]
    ]
    chart = unit.resolver.complete(unit.resolver.load(unit.path, unit.boundary), unit.boundary)
    right = confirmed(chart, claims)
    # All edits go into one render. One of them may spoil that for the others, so those get a render each.
    for edit in {claim.edit for claim in claims if claim not in right}:
        right |= confirmed(chart, [claim for claim in claims if claim.edit == edit])
    return {claim: claim in right for claim in claims}


def confirmed(chart: Chart, claims: Sequence[Claim]) -> set[Claim]:
    renamed = {claim.edit: f"{claim.path[-1]}-traced-{number}" for number, claim in enumerate(claims)}
    with tempfile.TemporaryDirectory() as directory:
        _write(chart.with_metadata(kubeVersion=None), Path(directory, "chart"), renamed)
        documents = _plain_render(Path(directory))
    holders = {claim: map_at(documents, claim.template, claim.document, *claim.path[:-1]) for claim in claims}
    return {claim for claim, held in holders.items() if renamed[claim.edit] in held and claim.path[-1] not in held}


def _charts(directory: Path, name: str) -> list[StandaloneChart]:
    settings = Settings(_TARGET, corpus.RELEASE, offline=True)
    tasks = open_workspace([corpus.checkout(directory, name)], None, settings).tasks
    return [task.input for task in tasks if isinstance(task.input, StandaloneChart) and not task.input.variant]


def _fields(body: dict[str, Any]) -> Iterator[tuple[str, KeyPath]]:
    for path in (("apiVersion",), ("metadata", "name")):
        if dig(body, *path) is not None:
            yield dotted(path), path
    yield from (("image", path) for path, value in leaves(body) if path[-1] == "image" and value is not None)


def _write(chart: Chart, directory: Path, renamed: dict[tuple[str, str, int, str], str]) -> None:
    for name, data in chart.files.items():
        location = chart.location / name
        for (file, member, line, key), new_key in renamed.items():
            if (file, member) == (location.file, location.member or ""):
                data = _with_key_renamed(data.decode(), line, key, new_key).encode()
        if name not in ("values.schema.json", ".helmignore"):  # helm would fetch the one's references
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(data)
    for number, subchart in enumerate(chart.subcharts):
        _write(subchart, directory / "charts" / str(number), renamed)


def _with_key_renamed(text: str, line: int, key: str, new_key: str) -> str:
    """In the line's own text, and in what the actions that start on it write."""
    start = sum(len(each) + 1 for each in text.split("\n")[: line - 1])
    end = start + len(text[start:].partition("\n")[0])
    pattern = rf"""(^|[\s{{,"']){key}(["']? *:)"""
    pieces, position = [text[:start]], start
    for action in _ACTION.finditer(text, start):
        if action.start() >= end:
            break
        pieces.append(re.sub(pattern, rf"\1{new_key}\2", text[position : action.start()]))
        code = action[2]
        if not _WRITES_NOTHING.match(code):
            code = re.sub(r'^template\s*("[^"]+")$', r"include \1 nil", code)
            code = re.sub(r"^template\b", "include ", code)
            code = f"regexReplaceAll `{pattern}` (({code}) | default `` | toString) `${{1}}{new_key}${{2}}`"
        pieces.append(f"{action[1]}{code}{action[3]}")
        position = action.end()
    rest = re.sub(pattern, rf"\1{new_key}\2", text[position:end])
    return "".join([*pieces, rest, text[max(position, end) :]])


def _plain_render(directory: Path) -> dict[str, list[Any]]:
    served = {name for api in apis.served(_TARGET.minor) for name in (api.api_version, f"{api.api_version}/{api.kind}")}
    command = ["helm", "template", corpus.RELEASE, "chart", "--namespace=default", "--output-dir=output/charts"]
    command += [f"--kube-version={corpus.KUBERNETES}", *(f"--api-versions={name}" for name in served)]
    subprocess.run(command, cwd=directory, env=os.environ | {"KUBECONFIG": os.devnull}, capture_output=True)
    output = directory / "output" / "charts"
    return {
        "/".join(file.relative_to(output).parts[1:]): [
            next((document.value for document in read_all(text)), None)
            for text in re.split(r"(?m)^---\s*", file.read_text())
            if text.strip()
        ]
        for file in output.rglob("*")
        if file.is_file()
    }


def _share(count: Counter[str]) -> float:
    return sum(count[f"right {field}"] for field in _FIELDS) / max(sum(count[field] for field in _FIELDS), 1)


if __name__ == "__main__":
    sys.exit(main())
