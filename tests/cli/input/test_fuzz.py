"""Each of chartlint's own parsers gives an answer or its own error, whatever the text. The examples are seeded."""

import base64
import gzip
import json
import os
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from chartlint.admission.protocol import MalformedError, answer, read_request
from chartlint.analysis.rbac.kubectl import commands_in
from chartlint.documents.reader import read_all
from chartlint.documents.source import Source
from chartlint.documents.text import YamlError
from chartlint.flux.substitution import SubstitutionError, substitute
from chartlint.helm.chart import Chart, ChartPath
from chartlint.helm.reads.analysis import usage_of
from chartlint.helm.record import RecordError, read_record
from chartlint.helm.tracing.flow import Flow
from chartlint.kube.workloads import Container
from chartlint.model.data import children, leaves
from chartlint.model.resource import Origin, Resource
from chartlint.model.semver import parse_range, parse_version
from chartlint.template.syntax import Template
from tests.support import cli

# For a longer search: CHARTLINT_TEST_EXAMPLES=100000 pytest tests/cli/input/test_fuzz.py
EXAMPLES = int(os.environ.get("CHARTLINT_TEST_EXAMPLES", 2000))
ODD = ("é", "²", "٣", "\0", "\x1b", "\u2028", "\ufeff", "😀", "\\", "\r\n", "\t", "9" * 5000)
SHAPES = (None, "", "text", "é\x1b", "\ud800", 0, -1, 1.5, 10**30, True, [], [None], [[]], [{}], {}, {"a": None})


def texts(words: Sequence[str], longest: int = 10, count: int = EXAMPLES) -> Iterator[str]:
    """Mostly the grammar's own words, since random characters never get past the first token."""
    dice = random.Random(0)
    for _ in range(count):
        yield "".join(dice.choice(ODD if dice.random() < 0.03 else words) for _ in range(dice.randint(1, longest)))


def mangled(sound: Any) -> Iterator[Any]:
    """With each field in turn missing, and of each shape."""
    yield from SHAPES
    for key, child in children(sound):
        if isinstance(sound, dict):
            yield {name: value for name, value in sound.items() if name != key}
        for other in mangled(child):
            copy = sound.copy()
            copy[key] = other
            yield copy


def test_yaml_gives_json_with_a_place_for_each_value() -> None:
    words = ("a: ", "b:", "\n", "\n  ", "- ", "[", "]", "{", "}", ", ", "&x ", "*x", "<<: ", "!!int ", "!!binary ")
    read = 0
    for text in texts((*words, '"', "'", "|\n ", "? ", "1", "0x", ".inf", "~", "#", "\n---\n", '"a"', ":", "%")):
        try:
            documents = read_all(text)
        except YamlError as error:
            assert 1 <= Source("a", text).syntax_error(error).line <= text.count("\n") + 1, text
            continue
        for document in documents:
            read += 1
            assert json.loads(json.dumps(document.value, allow_nan=False)) == document.value, text
            for path, _ in leaves(document.value):
                assert (at := document.position(path)) and 0 <= at.value.start <= len(text), text
    assert read > EXAMPLES / 10


def test_substitution_points_at_expressions() -> None:
    words = ("${A", "${B", "${NONE", "${", "}", "}", "}", "$", ":", ":-", "=", "/", "//", "#", "##", "%", "^^", ",")
    expanded = 0
    for text in texts((*words, "*", "?", "[", "]", "[a-z]", "[^", "-", "1", "a"), 7):
        try:
            result = substitute(text, {"A": "a/é-1", "B": ""}.get)
        except SubstitutionError as error:
            assert text.startswith("${", error.offset), text
            continue
        expanded += result.text != text
        assert all(text[use.start : use.end].lstrip("${#").startswith(use.name) for use in result.undefined), text
    assert expanded > EXAMPLES / 100


def test_a_range_with_an_alternative_admits_what_either_does() -> None:
    words = ("1", "0", "1.2", "1.2.3", ".", "x", "*", "v", "-rc.1", "-0", "+b", " ", ",", " - ", "||", *"<>=~^", "!=")
    versions = list(filter(None, map(parse_version, texts(words[:10], 4))))[:20]
    ranges = {text: parsed for text in texts(words, 5) if (parsed := parse_range(text))}

    assert len(versions) == 20 and len(ranges) > 50
    for (one, first), (other, second) in zip(ranges.items(), reversed(ranges.items()), strict=True):
        assert (both := parse_range(f"{one} || {other}")), (one, other)
        assert all(both.admits(version) == (first.admits(version) or second.admits(version)) for version in versions), (
            one,
            other,
        )


def test_any_template_is_cut_into_actions_and_followed() -> None:
    opening = ("if ", "else if ", "range ", "range $k, $v := ", "with ", 'define "a"', 'block "a" ', 'template "a" ')
    calls = ('include "a" ', "tpl ", "index ", "dict ", "list ", "set ", "get ", "dig ", "printf ", "merge ", "lookup ")
    words = (*opening, *calls, "end", "else", "break", ".Values.a ", ". ", "$ ", "$v ", "$v := ", '"a" ', '"%s" ', "1 ")
    codes = list(texts((*words, "| ", "(", ")", ").a", "/* */", '"', "`", "}}", "{{", "-"), 4))
    dice = random.Random(0)
    for _ in range(EXAMPLES // 2):
        text = "x: ".join(f"{{{{ {code} }}}}" for code in dice.choices(codes, k=3))
        chart = Chart(ChartPath("."), {"templates/a.yaml": text.encode()}, {"name": "web"})
        actions = Template(Source("a", text)).actions

        edges = [edge for action in actions for edge in (action.start, action.end)]
        assert edges == sorted(edges), text
        assert all(text[action.start : action.end].endswith("}}") for action in actions), text
        usage, flow = usage_of(chart, []), Flow(chart)
        assert type(usage).from_json(usage.to_json()).to_json() == usage.to_json(), text
        if "lookup" not in text:
            own = flow.template("templates/a.yaml").actions
            assert not any(flow.depends_on_lookup(action) for action in own), text


def test_a_finding_is_traced_to_its_line_through_any_control_flow(tmp_path: Path) -> None:
    dice = random.Random(0)
    noise = (
        "# é {",
        "{{/* }} \n */}}",
        '{{ $v := "}}" }}',
        '# {{ include "n" . }}',
        "{{- if false }}\na: b\n{{- end }}",
        "",
    )
    blocks = ("if true", "range until 1", "with .Values.on", "if false }}\n# no\n{{ else")
    files: dict[str, str] = {"values.yaml": "'on': 1\n", "templates/_n.tpl": '{{ define "n" }}a\n# b{{ end }}'}
    expected = []
    for number in range(max(EXAMPLES // 100, 1)):
        lines = [
            "apiVersion: v1",
            "kind: Service",
            f"metadata: {{name: s{number}}}",
            "spec:",
            "  ports:",
            "  - port: 70000",
        ]
        for _ in range(dice.randint(0, 4)):
            lines.insert(dice.randint(0, len(lines)), dice.choice(noise).replace('"n" .', '"n" $'))
        for _ in range(dice.randint(0, 3)):
            start = dice.randrange(len(lines))
            end, trim = dice.randint(start + 1, len(lines)), dice.choice(["", "-"])
            block = dice.choice(blocks).replace(".Values", "$.Values")
            lines[start:end] = ["\n".join([f"{{{{{trim} {block} }}}}", *lines[start:end], f"{{{{{trim} end }}}}"])]
        files[f"templates/{number}.yaml"] = text = "# title\n" + "\n".join(lines).replace(
            "\n", dice.choice(["\n", "\r\n"])
        )
        expected.append(f"templates/{number}.yaml:{text[: text.index('70000')].count(chr(10)) + 1}")

    report = cli.check(cli.write(tmp_path, cli.chart(files)))

    assert sorted(finding.at for finding in report.findings) == sorted(expected)


def secret_of(packed: bytes) -> dict[str, Any]:
    return {"data": {"release": base64.b64encode(base64.b64encode(packed)).decode()}}


def test_a_release_record_is_read_or_rejected() -> None:
    manifest = "# Source: web/templates/a.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
    sound = {
        "name": "web",
        "namespace": "apps",
        "version": 1,
        "info": {"status": "deployed", "last_deployed": "2025-01-01T00:00:00Z"},
        "chart": {"metadata": {"name": "web"}, "values": {"a": {"b": 1}}, "templates": [{"name": "a", "data": "YQ=="}]},
        "config": {"a": {"b": 2}},
        "manifest": manifest,
        "hooks": [{"path": "web/templates/b.yaml", "manifest": manifest}],
    }
    packed = gzip.compress(json.dumps(sound).encode(), mtime=0)
    secrets = [
        *mangled(secret_of(packed)),
        *(secret_of(json.dumps(variant).encode()) for variant in mangled(sound)),
        *(secret_of(packed[:at] + rest) for at in range(len(packed)) for rest in (b"", b"\xff" + packed[at + 1 :])),
    ]
    read = 0
    for secret in secrets:
        with suppress(RecordError):
            record = read_record(secret)
            release = record.release()
            read += 1
            assert release.name and isinstance(release.values, dict) and isinstance(release.template("a"), str)
            assert record.started is None or record.started.year == 2025
    assert 100 < read < len(secrets)


def test_an_admission_review_is_answered_or_rejected() -> None:
    body = {"kind": "Secret", "metadata": {"name": "a", "namespace": "b"}}
    request = {"uid": "1", "operation": "UPDATE", "userInfo": {"username": "a"}, "object": body, "oldObject": body}
    sound = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    whole = json.dumps(sound).encode()
    reviews = [json.dumps(variant).encode() for variant in mangled(sound)] + [b"[" * 100_000]
    reviews += [whole[:at] + b"\xff" + whole[at:] for at in range(len(whole))]
    answered = 0
    for review in reviews:
        with suppress(MalformedError):
            read = read_request(review)
            said = " ".join([read.kind, read.namespace, read.name, read.operation])
            response = answer(read.uid, [said], [said])["response"]
            answered += 1
            assert response["uid"] == json.loads(review)["request"]["uid"]
            assert response["status"]["message"].isprintable() and response["warnings"][0].isprintable()
    assert 100 < answered < len(reviews)


def test_a_kubectl_command_gives_whole_requests_and_no_argument_in_its_title() -> None:
    verbs = ("get ", "delete ", "rollout restart ", "scale ", "create ", "wait ")
    words = (
        "pods ",
        "deploy/a ",
        "ns,cm ",
        "hunter2 ",
        "/",
        "-n ",
        "-n=",
        "-A ",
        "-l",
        "-",
        "--",
        "=",
        "$X ",
        "'",
        '"',
    )
    dice, found = random.Random(0), 0
    for text in texts((*words, "; kubectl get ", "||", "\n", "<<E\n", "\nE\n", "#", "$(", ")", "`", "2>"), 6):
        line = f"kubectl {dice.choice(verbs)}{text}"
        for command in (["sh", "-c", line], line.split(" ")):
            for command_call in commands_in(Container(Resource({"command": command}, Origin("a")), ()), "apps", 34):
                found += 1
                assert "hunter2" not in command_call.title, line
                assert command_call.requests and all(
                    access.verb and access.resource for access in command_call.requests
                ), line
    assert found > EXAMPLES / 20
