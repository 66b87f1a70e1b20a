"""No secret value reaches a diff, wherever a seeded generator puts it."""

import base64
import json
import random
import string
from urllib.parse import quote

import pytest

from tests.support.changes import bootstrap, helm_release, manifest
from tests.support.cli import chart, commit, run, write
from tests.support.diffs import diff, objects

APPS = "namespace: apps"
# Where a template copies a value. `@` stands for the value.
COPIES = [
    "{{ @ | quote }}",
    "{{ @ | b64enc }}",
    """{{ printf "user:%s" @ | b64enc }}""",
    """{{ printf "postgres://app:%s@db/app" (urlquery @) | quote }}""",
    """{{ printf "--flag=%s" @ | quote }}""",
    """{{ printf "a: 1\\nb: %s\\nc: 2" @ | quote }}""",
    """{{ dict "a" @ | toJson | quote }}""",
]
PLACES = [
    "{data: {copy: %s}}",
    "{spec: {containers: [{name: a, args: [%s]}]}}",
    "{spec: {env: [{name: COPY, value: %s}]}}",
    "{spec: {env: [{name: %s}]}}",
    "{spec: {image: %s}}",
    "{spec: {map: { %s: a}}}",
]
SOURCES = ["auth.password", "apiToken", "plain", "fromSecret", "substituted"]


def files_of(generator, secrets, templates):
    def secret():
        characters = string.ascii_letters + string.digits + generator.choice(["", "-_.", "!%*+/"])
        secrets.append("k7" + "".join(generator.choices(characters, k=generator.randint(12, 30))) + "z")
        return secrets[-1]

    values = {"auth": {"password": secret()}, "apiToken": secret(), "plain": secret(), "substituted": "${HIDDEN}"}
    key = "\n".join(["-----BEGIN PRIVATE KEY-----", secret(), secret(), "-----END PRIVATE KEY-----"])
    own = "stringData: {a: {{ .Values.plain | quote }} }\ndata: {b: {{ .Values.apiToken | b64enc }} }"
    rest = "spec: {interval: 1m, path: ./apps, prune: true, sourceRef: {kind: GitRepository, name: flux-system},"
    rest += " postBuild: {substituteFrom: [{kind: Secret, name: variables}]}}"
    release = [f"values: {json.dumps(values)}", "valuesFrom: [{kind: Secret, name: values}]"]
    pod = {"containers": [{"name": "a", "args": ["--password", secret(), f"--token={secret()}"]}]}
    pod["containers"][0]["env"] = [{"name": "DB_PASSWORD", "value": secret()}, {"name": "A", "value": "a-${HIDDEN}"}]
    stored = {"stringData": {"a": secret()}, "data": {"b": base64.b64encode(secret().encode()).decode()}}
    copied = f"{APPS}\n  annotations: {{kubectl.kubernetes.io/last-applied-configuration: {secret()!r}}}"
    config = {"tls": key, "app.ini": f"[db]\npassword = {secret()}\nurl = https://a:{quote(secret(), safe='')}@db\n"}
    flux = "namespace: flux-system"
    return chart(templates | {"templates/secret.yaml": manifest("Secret", "own", rest=own)}, at="charts/app") | {
        "clusters/prod/apps.yaml": manifest("Kustomization", "apps", flux, rest, "kustomize.toolkit.fluxcd.io/v1"),
        "clusters/prod/variables.yaml": manifest("Secret", "variables", flux, f"stringData: {{HIDDEN: {secret()!r}}}"),
        "apps/web.yaml": helm_release("web", *release),
        "apps/values.yaml": manifest("Secret", "values", APPS, f"stringData:\n  values.yaml: 'fromSecret: {secret()}'"),
        "apps/pod.yaml": manifest("Pod", "a", APPS, f"spec: {json.dumps(pod)}"),
        "apps/secret.yaml": manifest(
            "Secret", "a", copied, "\n".join(f"{k}: {json.dumps(v)}" for k, v in stored.items())
        ),
        "apps/config.yaml": manifest("ConfigMap", "a", APPS, f"data: {json.dumps(config)}"),
    }


def templates_of(generator):
    """An object is changed, added or removed, as the two revisions happen to have it."""
    templates = {}
    for number in range(60):
        copy = generator.choice(COPIES).replace(" @", f" .Values.{generator.choice(SOURCES)}")
        body = PLACES[number % len(PLACES)][1:-1] % copy
        text = manifest("Copy", f"n{number}", rest=body, api_version="example.com/v1")
        templates[f"templates/{number}.yaml"] = text if generator.random() < 0.8 else ""
    return templates


@pytest.mark.parametrize("seed", range(2))
def test_no_format_shows_a_secret(seed, tmp_path):
    generator, secrets = random.Random(seed), []
    commit(tmp_path, bootstrap() | files_of(generator, secrets, templates_of(generator)))
    write(tmp_path, files_of(generator, secrets, templates_of(generator)))

    options = ("diff", "--base", "HEAD", "--offline", "--verbose", "--jobs", "1")
    outputs = [run(tmp_path, *options, "--format", form) for form in ("json", ("text", "markdown")[seed % 2])]

    summary = json.loads(outputs[0].stdout)["summary"]
    assert summary["changed"] > 30 and summary["added"] and summary["removed"] and not summary["unchecked"]
    shown = "".join(output.stdout + output.stderr for output in outputs).replace("\\", "")
    for secret in secrets:
        encoded = [base64.b64encode(text.encode()).decode()[:-4] for text in (secret, f"user:{secret}")]
        pieces = [secret[start : start + 9] for start in range(len(secret) - 8)]
        assert [form for form in (*pieces, *encoded, quote(secret, safe="")) if form in shown] == []


def test_a_value_from_a_secret_is_masked_in_its_other_forms(tmp_path):
    def values(pin, word):
        entry = f"stringData:\n  values.yaml: '{{pin: {pin}, word: {word}}}'"
        return {"clusters/prod/values.yaml": manifest("Secret", "values", APPS, entry)}

    spec = "spec: {a: {{ int .Values.pin }}, b: {{ upper .Values.word }}, c: {{ sha256sum .Values.word }} }"
    files = chart({"templates/a.yaml": manifest("Copy", "a", rest=spec, api_version="example.com/v1")}, at="charts/app")
    files["clusters/prod/web.yaml"] = helm_release("web", "valuesFrom: [{kind: Secret, name: values}]")
    commit(tmp_path, bootstrap() | files | values(482913, "old-word"))

    release, _ = diff(write(tmp_path, values(771234, "new-word")))["changes"]

    assert [(field["old"], field["new"]) for field in objects(release)["Copy a"]["fields"]] == [("***", "***")] * 3
