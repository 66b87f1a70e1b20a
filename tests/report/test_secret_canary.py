"""One policy keeps secrets out of every output, and leaves ordinary words alone."""

import base64
from pathlib import Path

import pytest

from chartlint.documents.source import Source
from chartlint.model.secrets import redact, secret_values
from chartlint.report.formats import FORMATS
from tests.support import flux
from tests.support.cli import chart, check, run, write
from tests.support.samples import OLD_BUDGET, config_map, rendered_data

# Each line with a canary has an error, so that reports quote it.
POD = """
    apiVersion: v1
    kind: Pod
    metadata:
      name: a
      labels:
        set: {{ printf "%s!" .Values.auth.password | quote }}
        encoded: {{ printf "user:%s" .Values.auth.password | b64enc | printf "%s!" | quote }}
        url: {{ .Values.database | quote }}
    spec:
      containers:
        - name: a
          image: a
          command: [run, "--password=canary1", 1]
          args:
            - --api-token
            - 20202020202
            - {{ .Values.auth.password | urlquery }}
          env:
            - {name: API_TOKEN, value: canary3, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - value: 40404040404
              name: DB_PASSWORD
            {{- toYaml .Values.env | nindent 8 }}
    """
VALUES = """
    database: postgres://app:canary5@db/app
    env: [{name: SESSION_SECRET, value: 60606060606}]
    """
PASSWORD = "canary7/x"
CANARIES = ("canary", "20202020202", "40404040404", "60606060606", base64.b64encode(b"user:canary7").decode())
GIVEN = ("--offline", "--values", "given.yaml", "--set", f"auth.password={PASSWORD}")


def leaks(*texts: str) -> list[str]:
    return [line for text in texts for line in text.splitlines() if any(canary in line for canary in CANARIES)]


@pytest.fixture
def root(tmp_path: Path) -> Path:
    # The API server stops at a value of the wrong type, so a second chart shows the other errors.
    well_typed = POD.replace(", 1]", "]").replace("20202020202", "canary2").replace("40404040404", "canary4")
    charts = {
        "types": POD,
        "fields": well_typed.replace("{{- toYaml .Values.env | nindent 8 }}", ""),
        "fails": '{{ fail (printf "%s %s %v" .Values.auth.password (b64enc .Values.auth.password) .Values.env) }}',
    }
    for name, template in charts.items():
        write(tmp_path, chart({"templates/a.yaml": template}, name))
    return write(tmp_path, {"given.yaml": VALUES})


def test_no_report_and_no_baseline_holds_one(root: Path) -> None:
    result = run(root, "check", *GIVEN, "--verbose", *(f"--also={form}=out/{form}" for form in FORMATS))
    run(root, "baseline", *GIVEN, "--baseline", "out/baseline")

    written = [file.read_text() for file in (root / "out").iterdir()]
    assert len(written) == len(FORMATS) + 1
    for quoted_text in (
        "API_TOKEN",
        "--password=",
        "args[1]",
        "env[1].value",
        "env[2].value",
        "labels",
        "fails/templates",
    ):
        assert quoted_text in result.stdout
    assert leaks(result.stdout, result.stderr, *written) == []


@pytest.mark.parametrize("command", ["render", "rbac"])
def test_no_other_command_prints_one(root: Path, command: str) -> None:
    result = run(root, command, *GIVEN)

    assert "apiVersion" in result.stdout
    assert "fails" in result.stderr
    assert leaks(result.stdout, result.stderr) == []


def test_render_shows_them_when_asked(root: Path) -> None:
    assert PASSWORD in run(root, "render", "types", *GIVEN, "--show-secrets").stdout


@pytest.mark.parametrize("name", ["influxdb", "other"])
def test_a_password_that_is_an_ordinary_word_garbles_no_message(tmp_path: Path, name: str) -> None:
    template = '{{ fail (printf "When using influxdb 2.X.X, %s is too weak" .Values.adminToken) }}'
    write(tmp_path, chart({"templates/a.yaml": template, "values.yaml": "password: influxdb"}, name))

    finding = check(tmp_path, "--set", "adminToken=swordfish").only("chart/values-refused")

    assert "When using influxdb 2.X.X, *** is too weak" in finding.message


def test_render_masks_the_password_but_not_the_names_that_equal_it(tmp_path: Path) -> None:
    pod = """
        apiVersion: v1
        kind: Pod
        metadata: {name: db, labels: {app: postgres}}
        spec:
          tolerations: [{key: dedicated-db, operator: Exists}]
          containers:
            - image: library/postgres:16
              env:
                - {name: PASSWORD, value: {{ .Values.password }} }
                - {name: TOKEN, valueFrom: {secretKeyRef: {name: db-secret, key: api-token}}}
        """
    write(tmp_path, chart({"templates/a.yaml": pod, "values.yaml": "password: postgres"}))

    hidden, shown = (run(tmp_path, "render", *flag).stdout.splitlines() for flag in ([], ["--show-secrets"]))

    assert [line.strip() for line in shown if line not in hidden] == ["value: postgres"]


@pytest.mark.parametrize(
    "text",
    [
        "- name: API_TOKEN\n  # why\n  value: canary",
        "- value: canary\n  name: API_TOKEN",
        "- name: TLS_KEY\n  value: |\n    a: b\n    canary",
        '[{"value": "canary", "name": "API_TOKEN"}]',
        "args:\n- --password\n- canary",
        "args: [--password, canary]",
        "run: login --password canary",
        "url: https://me:canary@example.com",
        "tls:\n  key: canary",
        "privateKey: |\n  canary",
        "secrets:\n  anything: canary",
        "kind: Secret\ndata:\n    a: canary",
    ],
)
def test_a_quoted_line_is_masked_by_its_surroundings(text: str) -> None:
    start = text.index("canary")

    snippet = Source("a.yaml", text).location_between(start, start + 1).snippet

    assert "canary" not in snippet
    assert "*" * len("canary") in snippet


@pytest.mark.parametrize(
    "text",
    [
        "- name: API_TOKEN\n  value: a\n- name: HOST\n  value: shown",
        "- name: HOST\n  value: shown\n- name: API_TOKEN",
        "tolerations:\n- key: shown",
        "secretKeyRef: {name: a, key: shown}",
        "topologyKey: shown",
        "imagePullSecrets:\n- shown",
        "kind: ConfigMap\ndata:\n  a: shown",
        "url: https://shown:${PASSWORD}@example.com",
    ],
)
def test_a_line_without_a_secret_is_quoted_as_it_is(text: str) -> None:
    start = text.index("shown")

    assert Source("a.yaml", text).location_between(start, start + 1).snippet in text.split("\n")


def test_secrets_are_found_inside_texts() -> None:
    values = {"config": "user: app\npassword: canary1\nkey_file: tls.key", "args": ["--token=canary2", "--port=8080"]}

    assert secret_values(values) == {"canary1", "canary2"}


def test_a_word_is_masked_as_a_value_but_not_in_prose() -> None:
    assert redact('so the install fails on "install"', ["install"]) == 'so the install fails on "***"'


def test_a_name_that_a_secret_also_holds_is_not_masked(tmp_path: Path) -> None:
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {service: my-shop}\n---\n"
    write(tmp_path, chart({"templates/a.yaml": secret + OLD_BUDGET.replace("web", "my-shop-web")}))

    assert "my-shop-web" in check(tmp_path).only("skew/removed-api").message


def test_no_output_of_a_flux_repository_holds_one(tmp_path: Path) -> None:
    template = config_map(url="{{ .Values.url }}", token="{{ .Values.apiToken }}") + "immutable: {{ .Values.plain }}\n"
    values = {"url": "https://me:canary1@example.com", "apiToken": "canary2"}
    from_secret = [{"kind": "Secret", "name": "values"}]
    repository = {"kind": "HelmRepository", "name": "charts", "namespace": "flux-system"}
    objects = flux.joined(
        flux.made("v1", "Secret", "values", "apps", stringData={"values.yaml": "plain: canary3"}),
        flux.release(values=values, valuesFrom=from_secret),
        flux.source("HelmRepository", "charts", "oci://me:canary4@charts.example.com"),
        flux.release("remote", chart={"chart": "db", "sourceRef": repository}),
    )
    root = flux.cluster_set(tmp_path / "fleet", {"apps/all.yaml": objects, "charts/web/templates/echo.yaml": template})

    report = run(root, "check", "--offline", "--verbose", *(f"--also={form}=../out/{form}" for form in FORMATS))
    render = run(root, "render", "--offline")

    assert "immutable" in report.stdout
    assert "oci://" in report.stdout
    assert "kind: ConfigMap" in render.stdout
    written = [file.read_text() for file in (tmp_path / "out").iterdir()]
    assert leaks(report.stderr, render.stdout, render.stderr, *written) == []


@pytest.mark.parametrize("password", ["Hunt&er2 x9", "$ecret_x9", "`x9x9", "sunflower", "84213"])
def test_render_masks_all_of_any_password(tmp_path: Path, password: str) -> None:
    uses = {"a": "--password={}", "b": "mysql -p{}", "c": "<pw>{}</pw>"}
    template = config_map(**{key: '"' + use.format("{{ .Values.password }}") + '"' for key, use in uses.items()})
    write(tmp_path, chart({"templates/a.yaml": template}))

    data = rendered_data(tmp_path, f"--set=password={password}")["settings"]

    assert data == {key: use.format("***") for key, use in uses.items()}
