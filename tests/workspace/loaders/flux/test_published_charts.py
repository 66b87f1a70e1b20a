"""A HelmRelease that installs a chart which this repository publishes."""

from pathlib import Path

import pytest

from chartlint.helm.chart import Chart, ChartPath
from chartlint.helm.publisher import Publisher, publisher_of
from tests.support import flux
from tests.support.cli import chart, check, commit, git, write

OLD = {"templates/pdb.yaml": "{{ if .Values.budget }}\n" + flux.OLD_BUDGET + "{{ end }}"}
PAGES, BITNAMI = "https://acme.github.io/shop", "https://charts.bitnami.com/bitnami"


def installing(url: str, version: str) -> dict[str, str]:
    if url.startswith("oci://"):
        source = flux.source("OCIRepository", "charts", f"{url}/web", "apps", ref={"tag": version})
        spec = {"chartRef": {"kind": "OCIRepository", "name": "charts"}}
    else:
        source = flux.source("HelmRepository", "charts", url, "apps")
        spec = {
            "chart": {"chart": "web", "version": version, "sourceRef": {"kind": "HelmRepository", "name": "charts"}}
        }
    return {"deploy/web.yaml": flux.joined(source, flux.release(values={"budget": True}, **spec))}


def repository(root: Path, files) -> Path:
    commit(root, chart(OLD, "charts/web") | files)
    git(root, "remote", "add", "origin", "https://github.com/acme/shop.git")
    return root


@pytest.mark.parametrize(("url", "version"), [(PAGES, "1.0.0"), (PAGES, "1.x"), ("oci://ghcr.io/acme/charts", "1.0.0")])
def test_it_is_rendered_from_the_files_and_not_also_checked_alone(tmp_path, url, version):
    report = check(repository(tmp_path, installing(url, version)))
    finding = report.only("skew/removed-api")
    assert (finding.at, finding.releases) == ("charts/web/templates/pdb.yaml:2", ["HelmRelease apps/web"])
    assert (report.summary.releases, report.unchecked) == (1, [])


@pytest.mark.parametrize(
    "files",
    [
        installing(PAGES, "0.9.0"),
        installing(BITNAMI, "1.0.0"),
        installing("https://charts.acme.com", "1.x"),
        installing(PAGES, "1.0.0") | chart(at="next/web"),
        installing(PAGES, "1.0.0")
        | chart(OLD, "charts/web", dependencies=[{"name": "web", "version": "*", "repository": PAGES}]),
    ],
    ids=["other version", "other owner", "range of an unknown origin", "two charts", "wrapper"],
)
def test_a_namesake_is_not_the_published_chart(tmp_path, files):
    report = check(repository(tmp_path, files))
    assert report.of("skew/removed-api") == []
    assert ("HelmRelease apps/web", "offline") in [(entry.subject, entry.kind) for entry in report.unchecked]


def test_a_change_to_the_chart_selects_the_release(tmp_path):
    repository(tmp_path, installing(PAGES, "1.0.0") | {"charts/web/templates/pdb.yaml": ""})
    write(tmp_path, chart(OLD, "charts/web"))
    report = check(tmp_path, "--changed", "--base", "HEAD", "charts/web/templates/pdb.yaml")
    assert report.only("skew/removed-api").releases == ["HelmRelease apps/web"]
    assert report.of("release/chart-not-bumped") == []


@pytest.mark.parametrize(
    ("origin", "url", "expected"),
    [
        ("github.com/acme/shop", "oci://ghcr.io/acme/shop/charts", Publisher.THIS_REPOSITORY),
        ("github.com/acme/shop", "oci://registry-1.docker.io/acmecharts", Publisher.SAME_OWNER),
        ("git.acme.com/platform/shop", "https://harbor.acme.com/chartrepo/library", Publisher.SAME_OWNER),
        ("github.com/acme/shop", "oci://1234.dkr.ecr.eu-west-1.amazonaws.com/team", Publisher.UNKNOWN),
        ("github.com/acme/shop", "http://127.0.0.1:8080", Publisher.UNKNOWN),
        ("", BITNAMI, Publisher.UNKNOWN),
        ("github.com/acme/shop", BITNAMI, Publisher.UPSTREAM),
        ("github.com/acme/helm-charts", "https://other.github.io/helm-charts", Publisher.OTHER),
        ("github.com/acme-community/charts", "oci://ghcr.io/other-community/charts", Publisher.OTHER),
    ],
)
def test_who_publishes(origin, url, expected):
    web = Chart(ChartPath("web"), {}, {"name": "web", "home": "https://bitnami.com"})
    assert publisher_of(web, url, [origin] if origin else []) is expected
