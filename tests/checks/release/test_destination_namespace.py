import pytest

from tests.support import cli
from tests.support.argocd import HERE, application, line_of, repository, source, web_chart
from tests.support.changes import manifest

CREATES = {"syncOptions": ["CreateNamespace=true"]}
OTHER = application("other", source("web"), destination=HERE | {"namespace": "other"}, syncPolicy=CREATES)


@pytest.mark.parametrize(
    ("more", "is_reported"),
    [
        ({"other.yaml": OTHER}, True),
        ({}, False),
        ({"other.yaml": OTHER, "namespace.yaml": manifest("Namespace", "shop")}, False),
        ({"other.yaml": OTHER, "web/templates/namespace.yaml": manifest("Namespace", "shop")}, False),
        ({"other.yaml": OTHER, "app.yaml": application("cart", source("web"), syncPolicy=CREATES)}, False),
        (
            {"other.yaml": OTHER, "remote.yaml": application("remote", source("a", repoURL="https://example.com/a"))},
            False,
        ),
    ],
)
def test_the_one_namespace_that_nothing_creates(tmp_path, more, is_reported):
    repository(tmp_path, {**web_chart(), "app.yaml": application("cart", source("web")), **more})

    found = cli.check(tmp_path).of("release/missing-namespace")
    assert [(finding.level, line_of(tmp_path, finding)) for finding in found] == [
        ("warning", "namespace: shop")
    ] * is_reported
