"""Measures release/unread-value on real charts.

Precision: each chart is given every key of its values.yaml and ci/ files, with other values. The keys that are named
are then changed under real helm, with features off and on, and no render may differ.
Recall: one key at a time is misspelt or misplaced, and must be named, with the original as the suggestion.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks import corpus
from chartlint.documents.source import Source, extent
from chartlint.helm.chart import Chart, ChartPath
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.reads.unread import unread_values
from chartlint.helm.resolver import ChartResolver
from chartlint.helm.values import read_values
from chartlint.model.data import KeyPath, dig, dotted, leaves, list_at
from chartlint.model.release import UnreadValue
from chartlint.model.values import merged
from chartlint.system import programs
from chartlint.system.cache import Cache
from chartlint.template.syntax import parse

Values = dict[str, Any]
Seed = tuple[KeyPath, int]  # a path with a fault in it, and the length of the right path that it stands for
SEEDS = 2  # of each fault, for each chart
SWITCHES = ("enabled", "create", "enable")


def charts_of(repository: Path) -> Iterator[tuple[Path, Chart]]:
    """A dependency is taken from the same repository in whatever version is there. An empty chart stands in for
    one that is not there, and reads all of its values."""
    paths = sorted(path.parent for path in repository.glob("*/*/Chart.yaml"))
    resolver = ChartResolver(repository, ())

    def complete(chart: Chart, lineage: tuple[str, ...]) -> Chart:
        at_hand = {path.name: path for path in paths if path.name not in lineage}
        vendored = {subchart.name for subchart in chart.subcharts}
        added = [
            complete(resolver.load(at_hand[name], repository), (*lineage, name)) if name in at_hand else stand_in(name)
            for name in sorted({dependency.name for dependency in chart.dependencies} - vendored)
        ]
        entries = [entry | {"version": ">=0.0.0-0"} for entry in list_at(chart.metadata, "dependencies")]
        chart = chart.with_metadata(dependencies=entries or None, kubeVersion=None)
        return replace(chart, subcharts=(*chart.subcharts, *added))

    for path in paths:
        try:
            chart = complete(resolver.load(path, repository), (path.name,))
            if chart.read("values.yaml") and not chart.is_library:
                yield path, chart
        except (CannotRenderError, InvalidChartError) as error:
            print(f"left out: {path.name}: {error}", file=sys.stderr)


def never_read(chart: Chart, given: Mapping[str, Any], cache: Cache) -> list[UnreadValue]:
    """Leaves out the keys that a template looks up by name, which only a render can decide."""
    return [value for value in unread_values(chart, given, cache) if not value.is_looked_up]


def stand_in(name: str) -> Chart:
    chart = Chart(ChartPath(name), {"templates/NOTES.txt": b"{{ toJson .Values }}"}, {})
    return chart.with_metadata(apiVersion="v2", name=name, version="1.0.0")


def ci_values(path: Path) -> Iterator[Values]:
    for file in sorted(path.glob("ci/*.y*ml")):
        try:
            yield merged(*(document.value for document in read_values(file, file.name).documents))
        except (CannotRenderError, InvalidChartError):
            continue


def changed(value: Any) -> Any:
    """Other values under the same keys, because a copy of a default is never named."""
    if isinstance(value, dict):
        return {key: changed(child) for key, child in value.items()} or {"changed": "changed"}
    if isinstance(value, list):
        return [changed(item) for item in value] or ["changed"]
    if isinstance(value, bool):
        return not value
    return value + 1 if isinstance(value, int | float) else f"{value or ''}changed"


def every_key(value: Any) -> Any:
    """As `changed`, but it makes up no key."""
    if isinstance(value, dict):
        return {key: every_key(child) for key, child in value.items()} or None
    return [every_key(item) for item in value] or None if isinstance(value, list) else changed(value)


def with_value(holder: Any, path: KeyPath, value: Any) -> Any:
    if not path:
        return value
    step, inner = path[0], with_value(dig(holder, path[0]), path[1:], value)
    if isinstance(step, int):
        items = holder if isinstance(holder, list) else []
        return [*items[:step], inner, *items[step + 1 :]]
    return (holder if isinstance(holder, dict) else {}) | {step: inner}


def write(chart: Chart, directory: Path, without: str = "") -> None:
    for name, data in chart.files.items():
        if name != without:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(data)
    for subchart in chart.subcharts:
        write(subchart, directory / "charts" / subchart.name, without)


def render(chart: Chart, values: Values) -> list[str] | None:
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory)
        write(chart, home / "chart", without="values.schema.json")  # it would refuse changed values, and may name URLs
        (home / "values.json").write_text(json.dumps(values, ensure_ascii=False))
        options = [f"--values={home}/values.json", f"--kube-version={corpus.KUBERNETES}"]
        command = [programs.find("helm"), "template", *options, corpus.RELEASE, home / "chart"]
        outcome = subprocess.run(list(map(str, command)), capture_output=True)
    return outcome.stdout.decode(errors="replace").splitlines() if outcome.returncode == 0 else None


def reported(chart: Chart, given: Values) -> set[KeyPath]:
    """The keys that `chartlint check` points at in a HelmRelease with these values."""
    source = {"kind": "HelmRepository", "name": "charts"}
    repository = {"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "HelmRepository", "metadata": {"name": "charts"}}
    repository["spec"] = {"url": "https://charts.example.com"}
    release = {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": corpus.RELEASE}}
    wanted = {"chart": chart.name, "version": chart.version, "sourceRef": source}
    release["spec"] = {"interval": "1h", "chart": {"spec": wanted}, "values": given}
    file = Source("release.yaml", json.dumps(release, indent=1, ensure_ascii=False))
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        write(chart, root / "mirror" / chart.name)
        (root / "source.yaml").write_text(json.dumps(repository))
        (root / file.file).write_text(file.text)
        report = corpus.check(root, ["--chart-mirror", "mirror", "--no-cache"])
    findings = [finding for finding in report["findings"] if finding["rule"] == "release/unread-value"]
    lines = {location["line"] for finding in findings for location in (finding, *finding["related"])}
    keys = {path[:end] for path, _ in leaves(given) for end in range(1, len(path) + 1)}
    document = file.documents[0]
    starts = {file.offset(line): file.offset(line + 1) for line in lines}
    offsets = {key: extent(document, ("spec", "values", *key))[0] for key in keys}
    return {key for key, at in offsets.items() if any(start <= at < end for start, end in starts.items())}


def settings(defaults: Values, ci: Sequence[Values], named: Sequence[KeyPath]) -> Iterator[Values]:
    """The defaults; every switch on; the switches on the way to each key; the ci/ files that set one of the keys."""
    switches = [path for path, value in leaves(defaults) if value is False and path[-1] in SWITCHES]
    groups = [(), tuple(switches)]
    groups += [tuple(each for each in switches if path[: len(each) - 1] == each[:-1]) for path in named]
    for group in dict.fromkeys(groups):
        values = defaults
        for switch in group:
            values = with_value(values, switch, True)
        yield values
    yield from (merged(defaults, each) for each in ci if any(dig(each, *path) is not None for path in named))


def verify(chart: Chart, ci: Sequence[Values], given: Values, named: Sequence[KeyPath]) -> str:
    verdict = "does not render"
    for values in settings(chart.read("values.yaml"), ci, named):
        if (before := render(chart, values)) is None:
            continue
        other = values
        for path in named:
            if all(dig(values, *path[: at + 1]) is not None for at, step in enumerate(path) if isinstance(step, int)):
                other = with_value(other, path, changed(dig(values, *path) or dig(given, *path)))
        after = render(chart, other)
        if after != before:
            again = render(chart, values) or []  # lines that differ between these two are random
            if after is None or not len(after) == len(again) == len(before):
                return "RENDER DIFFERS"
            if any(first == second != third for first, second, third in zip(before, again, after, strict=True)):
                return "RENDER DIFFERS"
        verdict = "no render differs"
    return verdict


def typo(path: KeyPath, dice: random.Random) -> Seed | None:
    at = dice.randrange(len(path))
    key = str(path[at])
    if len(key) < 4:
        return None
    i = dice.randrange(1, len(key) - 1)
    wrong = dice.choice(
        [key[:i] + key[i + 1 :], key[:i] + key[i] + key[i:], key[:i] + key[i + 1] + key[i] + key[i + 2 :]]
    )
    return (*path[:at], wrong, *path[at + 1 :]), at + 1


def letter_case(path: KeyPath, dice: random.Random) -> Seed | None:
    at = dice.randrange(len(path))
    key = str(path[at])
    return (*path[:at], key.capitalize() if key.islower() else key.lower(), *path[at + 1 :]), at + 1


def level_missing(path: KeyPath, dice: random.Random) -> Seed | None:
    at = dice.randrange(len(path))
    return ((*path[:at], *path[at + 1 :]), at + 2) if at + 1 < len(path) else None


def level_added(path: KeyPath, dice: random.Random) -> Seed | None:
    at = dice.randrange(len(path))
    return (*path[:at], "options", *path[at:]), at


def dotted_key(path: KeyPath, dice: random.Random) -> Seed | None:
    at = dice.randrange(len(path))
    return ((*path[:at], dotted(path[at:])), len(path)) if at + 1 < len(path) else None


FAULTS: dict[str, Callable[[KeyPath, random.Random], Seed | None]] = {
    "typo": typo,
    "letter case": letter_case,
    "a level missing": level_missing,
    "a level too many": level_added,
    "a.b as one key": dotted_key,
}


def seeded(chart: Chart, named: Sequence[KeyPath], cache: Cache) -> Iterator[tuple[str, str]]:
    defaults, dice = chart.read("values.yaml"), random.Random(chart.name)
    paths = [
        path
        for path, _ in leaves(defaults)
        if path[0] != "global" and all(isinstance(step, str) for step in path)
        if not any(path[: len(each)] == each for each in named)
    ]
    for name, fault in FAULTS.items():
        tries = [(path, fault(path, dice)) for path in dice.sample(paths, min(len(paths), 10 * SEEDS))]
        # A fault that happens to give another real key is none.
        errors = [(path, seed) for path, seed in tries if seed and dig(defaults, *seed[0]) is None]
        for path, (wrong, length) in errors[:SEEDS]:
            value = "changed" if isinstance(dig(defaults, *path), str) else changed(dig(defaults, *path))
            found = never_read(chart, with_value({}, wrong, value), cache)
            yield name, outcome_of(found[0], path, length) if found else "missed"


def outcome_of(unread: UnreadValue, right: KeyPath, length: int) -> str:
    offered = unread.candidates if unread.meant is None else (unread.meant,)
    if any(each == right[: len(each)] and len(each) >= length for each in offered):
        return "named, right among several" if unread.candidates else "named, right suggestion"
    return "named, wrong suggestion" if offered else "named, no suggestion"


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--repository", action="append", choices=corpus.CHART_REPOSITORIES, help="by default, all")
    parser.add_argument("--no-render", action="store_true", help="skip the check under helm, which is the slow part")
    parser.add_argument("--helm-releases", action="store_true", help="also check each chart through a HelmRelease")
    arguments = parser.parse_args()
    totals: Counter[str] = Counter()
    recall: Counter[tuple[str, str]] = Counter()
    seconds: dict[str, list[float]] = {"cold": [], "cached": []}
    for repository in arguments.repository or corpus.CHART_REPOSITORIES:
        for path, chart in charts_of(corpus.checkout(arguments.corpus, repository)):
            ci = list(ci_values(path))
            given = every_key(merged(chart.read("values.yaml"), *ci))
            with tempfile.TemporaryDirectory() as directory:
                cache = Cache(Path(directory))
                parse.cache_clear()
                for second in seconds.values():
                    start = time.process_time()
                    named = [unread.path for unread in never_read(chart, given, cache)]
                    second.append(time.process_time() - start)
                recall.update(seeded(chart, named, cache))
                is_silent = not never_read(chart, {"noSuchKeyAtAll": 1}, cache)
            totals.update(
                {
                    "charts": 1,
                    "leaves given": len(list(leaves(given))),
                    "charts that may read any top-level key": is_silent,
                }
            )
            if arguments.helm_releases:
                differing = reported(chart, given) ^ set(named)
                totals[f"HelmReleases in which {'OTHER' if differing else 'the same'} keys are named"] += 1
                print(*(f"{path.name}: differs at {dotted(key)}\n" for key in differing), sep="", end="")
            if named:
                verdict = "not checked" if arguments.no_render else verify(chart, ci, given, named)
                totals.update({f"keys named, {verdict}": len(named), f"charts with keys named, {verdict}": 1})
                print(f"{repository}/{path.name}: {verdict}: {' '.join(map(dotted, named))}", flush=True)
    for what, number in sorted(totals.items()):
        print(f"{what}: {number}")
    for (fault, result), number in sorted(recall.items()):
        print(f"{fault}: {result}: {number}")
    for what, each in seconds.items():
        high = statistics.quantiles(each, n=20)[-1]
        print(f"{what}: median {statistics.median(each):.3f} s, 95% {high:.3f} s, most {max(each):.3f} s of CPU")


if __name__ == "__main__":
    main()
