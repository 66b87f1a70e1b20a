from pathlib import Path

from tests.support import cli

RULE = "release/unread-value"
CHART = cli.chart(
    {
        "values.yaml": "image: {tag: '1'}\nreplicas: 1\nretired: 1\n",
        "templates/map.yaml": """
            apiVersion: v1
            kind: ConfigMap
            metadata: {name: web}
            data: {text: "{{ .Values.image.tag }} {{ .Values.replicas }}"}
        """,
        "templates/NOTES.txt": "{{ .Values.password }}{{ (.Values.api).zone }}{{ (.Values.ui).zone }}",
        "ci/odd-values.yaml": "onlyInCi: true\n",
    },
    at="web",
)


def findings(root: Path, values: str) -> list[cli.Entry]:
    cli.write(root, CHART | {"prod.yaml": values})
    return cli.check(root, "web", "--values", "prod.yaml", "--release-name", "shop").of(RULE)


def test_each_sort_of_suggestion(tmp_path: Path) -> None:
    found = findings(tmp_path, "image:\n  Tag: hunter2\nimage.tag: a\nweb:\n  replicas: 2\ncolour: red\n")
    sets, never = "the release shop sets", "which the chart web 1.0.0 never reads"
    assert [(finding.level, finding.at, finding.message) for finding in found] == [
        ("warning", "prod.yaml:2", f"{sets} image.Tag, {never}; did you mean image.tag?"),
        ("warning", "prod.yaml:3", f'{sets} "image.tag", {never}; did you mean image.tag?'),
        ("warning", "prod.yaml:4", f"{sets} web, {never}; did you mean its keys to be at the top level?"),
        ("warning", "prod.yaml:6", f"{sets} colour, {never}"),
    ]
    assert [finding.help.split()[0] for finding in found] == ["rename", "nest", "remove", "remove"]


def test_many_keys_of_one_map_are_one_finding(tmp_path: Path) -> None:
    [found] = findings(tmp_path, "image:\n" + "".join(f"  {key}: 1\n" for key in "abcdefg"))
    assert found.at == "prod.yaml:2"
    assert found.message.endswith("7 keys under image that the chart web 1.0.0 never reads: a, b, c, d, e and 2 more")
    assert [finding.line for finding in found.related] == [3, 4, 5, 6, 7, 8]


def test_ci_files_are_not_judged(tmp_path: Path) -> None:
    assert findings(tmp_path, "replicas: 2\n") == []


def test_candidates_are_listed(tmp_path: Path) -> None:
    [found] = findings(tmp_path, "zone: north\n")
    assert found.message.endswith("did you mean api.zone or ui.zone?")


def test_a_misspelt_secret_is_not_shown(tmp_path: Path) -> None:
    cli.write(tmp_path, CHART | {"prod.yaml": "pasword: hunter2\n"})
    printed = cli.run(tmp_path, "check", "web", "--offline", "--values", "prod.yaml").stdout
    assert "did you mean password?" in printed
    assert "hunter2" not in printed


def test_a_key_that_the_chart_lists_in_vain_is_explained(tmp_path: Path) -> None:
    [found] = findings(tmp_path, "retired: 2\n")
    assert found.label == "the chart's values.yaml lists it, but no template uses it"
