"""No output shows a secret value, however the chart goes wrong."""

import base64
from pathlib import Path

import pytest

from tests.support.cli import chart, run, write
from tests.support.samples import config_map

SECRET = "hunter2hunter2"
STORE = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData:\n  a: {}\n"
# What a template does with the value `password`, and the text around the secret in it.
MISUSES = [
    ('{{ fail (printf "bad: %s" .Values.password) }}', "%s"),
    ('{{ fail (printf "bad: %q" .Values.password) }}', '%s\\"'),
    ("{{ range .Values.password }}{{ end }}", "%s"),
    ("{{ tpl .Values.password . }}", "%s {{ .Values.a.b }}"),
    ("{{ tpl .Values.password . }}", "a{{%s}}"),
    ("{{ .Values.password }}", "*%s"),
    ("{{ .Values.password }}", "{{%s}}"),
    ("{{ .Values.password }}", "!!int %s"),
]


def test_check_shows_none(helm: Path, tmp_path: Path) -> None:
    charts = [
        *(
            {"templates/a.yaml": config_map(a=use), "values.yaml": f"password: '{text % SECRET}'"}
            for use, text in MISUSES
        ),
        {"values.yaml": f"anything: {SECRET}: broken"},
        {"values.yaml": f"token: {SECRET}", "values.schema.json": '{"properties": {"token": {"maxLength": 3}}}'},
        {"values.yaml": f"url: pg://a:{SECRET}@db", "values.schema.json": '{"properties": {"url": {"enum": [1]}}}'},
        {"templates/a.yaml": STORE.format(f"{SECRET}: broken")},
        {"templates/a.yaml": STORE.format(f"{SECRET}{{{{ .Values.a.b }}}}")},
        {"templates/a.yaml": STORE.format(f"|\n    {SECRET}: {{{{ nope }}}}")},
        {"templates/a.yaml": f"env:\n  - name: DB_PASSWORD\n    value: {SECRET}{{{{ nope }}}}"},
    ]
    for number, files in enumerate(charts):
        write(tmp_path, chart(files, f"chart-{number}"))
    write(tmp_path, {"loose.yaml": STORE.format(f"{SECRET}: broken")})

    for form in ("text", "json", "sarif"):
        result = run(tmp_path, "check", "--offline", "--format", form, "--set", "some=values")

        assert result.code == 1
        assert all(f"chart-{number}/" in result.stdout for number in range(len(charts)))
        assert [line for line in (result.stdout + result.stderr).splitlines() if SECRET in line] == []


def test_render_shows_them_only_when_asked(tmp_path: Path) -> None:
    encoded = base64.b64encode(SECRET.encode()).decode()
    write(tmp_path, chart({"templates/a.yaml": STORE.format(SECRET) + f"data:\n  b: {encoded}\n"}))

    hidden, shown = run(tmp_path, "render").stdout, run(tmp_path, "render", "--show-secrets").stdout

    assert "a: 'hidden: pass --show-secrets'" in hidden.replace('"', "'")
    assert [text in hidden for text in (SECRET, encoded)] == [False, False]
    assert [text in shown for text in (SECRET, encoded)] == [True, True]


@pytest.mark.parametrize(
    ("password", "label"),
    [(f"é{SECRET}", "%s"), (f'"{SECRET}', "%s"), (f"{SECRET}!", "a%s"), (SECRET + "0123456789" * 30, "%s")],
    ids=["accent", "quote", "within a word", "cut short"],
)
def test_a_rejected_field_shows_none(helm3: Path, tmp_path: Path, password: str, label: str) -> None:
    labels = f'  labels:\n    a: {{{{ printf "{label}" .Values.password | quote }}}}\n'
    template = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n{labels}"
    write(tmp_path, chart({"templates/a.yaml": template, "values.yaml": f"password: '{password}'"}))

    printed = run(tmp_path, "check", "--offline").stdout

    assert "chart/invalid-field" in printed
    assert SECRET not in printed


def test_a_password_in_an_objects_name_is_masked(tmp_path: Path) -> None:
    template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: 'A-{{ .Values.password }}'}"
    write(tmp_path, chart({"templates/a.yaml": template}))

    result = run(tmp_path, "check", "--offline", "--set", "password=hunter22")

    assert "chart/invalid-field" in result.stdout
    assert "hunter22" not in result.stdout + result.stderr
