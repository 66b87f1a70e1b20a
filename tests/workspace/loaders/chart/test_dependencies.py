"""Dependencies that are not vendored come from local files."""

from pathlib import Path

from tests.support.cli import Files, chart, check, commit, git, write
from tests.support.samples import OLD_BUDGET, config_map, old_apis, package, rendered_data

VERSION = {"templates/a.yaml": config_map("{{ .Release.Name }}-{{ .Chart.Name }}", version="v{{ .Chart.Version }}")}


def needing(at: str, files: Files | None = None, **dependency: str) -> dict[str, str | bytes | None]:
    entry = {"name": "db", "version": "^1.0.0", "repository": "https://charts.example.com"} | dependency
    return chart(files, at, dependencies=[entry])


def test_each_source_supplies_the_version_that_fits(helm: Path, tmp_path: Path) -> None:
    mirror = {
        f"db-{version}.tgz": package(chart(VERSION, "db", version=version)) for version in ("1.2.0", "1.10.0", "2.0.0")
    }
    root = tmp_path / "repository"
    commit(
        root,
        needing("apps/highest")
        | needing("apps/locked", {"Chart.lock": "dependencies: [{name: db, version: 1.2.0}]"})
        | needing("apps/aliased", alias="store")
        | needing("apps/vendored", {"charts/db-1.0.1.tgz": package(chart(VERSION, "db", version="1.0.1"))})
        | needing("apps/local", repository="file://../../parts/db")
        | needing("apps/sibling", name="queue", version="3.x")
        | chart(VERSION, "parts/db", version="1.0.5")
        | chart(VERSION, "parts/queue", version="3.1.0"),
    )

    data = rendered_data(root, "apps", "--chart-mirror", write(tmp_path / "mirror", mirror))

    assert {name: metadata["version"] for name, metadata in data.items()} == {
        "aliased-store": "v1.10.0",
        "highest-db": "v1.10.0",
        "local-db": "v1.0.5",
        "locked-db": "v1.2.0",
        "sibling-queue": "v3.1.0",
        "vendored-db": "v1.0.1",
    }
    assert git(root, "status", "--porcelain", "--ignored") == ""


def test_a_finding_points_at_what_can_be_edited(tmp_path: Path) -> None:
    old = {"templates/pdb.yaml": OLD_BUDGET}
    commit(
        tmp_path,
        needing("apps/fetched", {"charts/db-1.0.0.tgz": package(chart(old, "db"))})
        | needing("apps/local", repository="file://../../db")
        | chart(old, "db"),
    )

    report = check(tmp_path, "apps")

    assert old_apis(report) == ["apps/fetched/Chart.yaml:4", "db/templates/pdb.yaml:1"]
    assert report.findings[0].message.endswith("(in templates/pdb.yaml:1)")


def test_what_cannot_be_supplied_is_unchecked_with_the_remedy(tmp_path: Path) -> None:
    write(tmp_path, chart({}, "outside", name="db"))
    commit(
        tmp_path / "repository",
        needing("absent")
        | needing("escapes", repository="file://../../outside")
        | chart({}, "db", version="2.0.0")
        | needing("ping", name="pong", repository="file://../pong")
        | needing("pong", name="ping", repository="file://../ping"),
    )

    report = check(tmp_path / "repository")

    assert (report.code, report.findings, report.summary.rendered) == (0, [], 1)
    assert [entry.subject for entry in report.unchecked] == ["absent", "escapes", "ping", "pong"]
    assert all("db ^1.0.0" in entry.reason for entry in report.unchecked[:2])
    assert "--chart-mirror" in report.unchecked[0].remedy
    assert all("cycle" in entry.reason for entry in report.unchecked[2:])


def test_a_part_may_count_on_its_parents_values(tmp_path: Path) -> None:
    part = chart({"templates/a.yaml": config_map(host="{{ .Values.global.host }}")}, "db")

    report = check(
        write(tmp_path, part | needing("web", {"values.yaml": "global: {host: a}"}, repository="file://../db"))
    )

    assert report.findings == []
    assert [(entry.subject, "those that web gives" in entry.reason) for entry in report.unchecked] == [("db", True)]
