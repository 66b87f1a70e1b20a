"""The reader against the real helm, whose `fromYaml` is the library that Kubernetes reads YAML with."""

import base64
import json
import subprocess
from itertools import product
from pathlib import Path
from typing import Any

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from chartlint.documents.reader import read_one
from chartlint.documents.text import YamlError

REJECTED = "<refused>"
NO_MAPPING = "<no mapping>"

TEMPLATE = """\
{{- range .Files.Get "snippets.json" | fromJsonArray }}
# {{ fromYaml . | toJson | b64enc }}
{{- end }}
kind: Answers
"""

SCALARS = """
    y Y yes Yes YES yEs n N no No NO nO on On ON oN off Off OFF true True TRUE tRUE false False FALSE t f
    ~ ~~ null Null NULL nULL nil None = << <<<
    0 -0 +0 00 7 +7 -7 0755 -0755 0o755 0O755 0o8 08 0189 0x1F 0X1f -0x1f 0x 0xg 0x_f 0b101 0B101 -0b101 0b-101 0b+1 0b2
    1_000 1__0 1_ _1 -_1 0_7 +_ 9007199254740993 9223372036854775807 9223372036854775808 +9223372036854775808
    -9223372036854775808 -9223372036854775809 18446744073709551615 18446744073709551616 0xffffffffffffffff
    0x10000000000000000 02000000000000000000000 123456789012345678901234567890
    1.0 1. 1.10 -0.0 .5 -.5 +.5 . .. -. .e1 1e3 1E3 1e+3 1e-3 1e 1.e3 1_0.5 1._5 .5_5 ._5 .5_ .5e1_0 .5e_1 0x1p4 1.2.3
    1e400 -1e400 1e-400 .1e400 1e39 1e21 100000.0 1000000.0 1234567.0 0.0001 0.00001 3.14159265358979 16777217.0
    .inf .Inf .INF +.inf -.inf .iNf .nan .NaN .NAN -.nan inf nan Infinity +inf
    1:30 190:20:30 1:30.5 2001-12-14 2001-12-14T21:59:43.10Z 2001-1-2 \u0661\u0662 1\u0662 é 😀
    http://a:80/b a:b a: a::b :a a?b ?a -a --a=:80 a#b a,b a'b a"b:c a!b:c a&b *a &a !a %a @a `a
    "1" '1' "" '' "on" "<<" "a\\'b" "a\\\\'b" 'a\\' "\\x41\\u00e9\\U0001F600" "\\0\\e\\N\\_\\L\\P" "\\q" "\\ud83d"
    aGk= aGk aGk== /w== 4oI=
""".split()  # noqa: SIM905
TAGS = ["!", "!!str", "!!int", "!!float", "!!bool", "!!null", "!!binary", "!!map", "!!merge", "!local", "!e!x"]
LOCATIONS = ["k: {}", "{}: v", "k: [{}]", "k: [x:y, {} ]", "k: {{{}: v}}", "k: {{x:y: {}}}"]

DOCUMENTS = [
    "",
    "# only a comment",
    "---",
    "a: 1\na: 2",
    "a: {b: 1}\na: {c: 2}",
    "a: .inf\na: 1",
    "a: {~: 1}\na: 1",
    "a: {[b]: 1}\na: 1",
    "? [a]\n: 1",
    "a: {{ b }}",
    "? a\n? b\n: 1",
    ": 1",
    "a: &x {b: 1, c: 1}\nd: {b: 0, <<: *x, c: 2}",
    "a: &x {b: 1}\nc: &y {b: 2, d: 2}\ne: {<<: [*x, *y]}",
    "a: &x {b: 1}\nc: &y {b: 2, d: 2}\ne: {<<: *x, <<: *y}",
    "a: &x {<<: {b: 1}, c: 2}\nd: {<<: *x}",
    "a: &x [{b: 1}]\nc: {<<: *x}",
    "a: &x {b: 1}\n'<<': *x\nc: {!!merge '<<': *x}\nd: {! <<: *x}\ne: {!!str <<: *x}",
    "<<: []",
    "<<: [[{a: 1}]]",
    "<<: [{a: 1}, 2]",
    "<<:",
    "a: &x 1\nb: *x\nc: &x 2\nd: *x",
    "a: &x [&x 1, *x]\nb: *x",
    "a: &x [&y [1], *y]\nb: &z [*x, *y]\nc: *z",
    "&x a: *x\nb: &y 1\n*y : 2",
    "a: &x\nb: *x",
    "a: *x\nb: &x 1",
    "a: &x [*x]",
    "a: &x {<<: *x}",
    "a: &x.y 1",
    "a: !!set {b, c}\nd: !!omap [e: 1]\nf: !!null {g: 1}\nh: !!str [1]",
    "a: !!timestamp 2001-12-14",
    "a: !!timestamp soon",
    "a: !!binary |\n  aG\n  k=\n",
    "a: [!<tag:yaml.org,2002:str> 1, b:c]",
    "%TAG !e! tag:yaml.org,2002:\n---\na: [!e!str 1, b:c]",
    "%YAML 1.1\n---\na: 1",
    "%YAML 2.0\n---\na: 1",
    "%OTHER\n---\na: 1",
    "a: 1\n---\nb: [",
    "a: 1\n...\nb: 2",
    "---\n---\na: 1",
    "  a: 1\nb: 2",
    "{a: 1} trailing",
    "a: 1\n---\n" + "# padding\n" * 200 + "\x01",
    "a: b\x01",
    "a: 'b\x01'",
    "a: b\x7f",
    "a: b\x85c: d",
    "a: 'b\u2028c'\nd: e\u2029f: g",
    "a: 1\r\nb: |\r\n  c\r\n  d\r\n",
    "a: 1\rb: 2",
    "a: 1\n\ufeffb: c\ufeff",
    "a: \U0010ffff\nb: [c:d]",
    'a: "\\U0010FFFF"\nb: [c:d]',
    "a: |+\n  b\n\nc: >-\n  d\n  e\n\n  f\ng: |2\n    h\n",
    "a: |\n  b:c \\'\nd: [e:f, \"\\'\"] # g:h",
    "a:\n\tb: 1",
    "a:\t1\t# tabs",
    "a: b: c",
    'a: {"b":c, "d" :e, f :g, h:i, j:, k:[l]}',
    'a: {"b":"c:d, e", f:g: h}',
    "a: [b:\n  c:d]",
    "a" * 1100 + ": 1",
    '{"a": [1, 1.0, 1e3, -0, 1e400, true, null, "on", "\\u00e9\\n"], "<<": {"b": 1}, "a2": {}}',
    '{\n\t"a":\t1,\n\t"a": 2\n}',
    '{"a": NaN}',
    '{"a": 1,}',
]

# Kubernetes takes the first three, as JSON. It is harmless to take the others.
READ_THOUGH_HELM_REJECTS = {
    '{"a": "\\ud83d\\ude00 \\ud83d"}': {"a": "😀 \ufffd"},
    '\t{"a"\n: 1}': {"a": 1},
    '{"a": "\\/"}': {"a": "/"},
    'a: "\\/"': {"a": "/"},
    "%YAML 1.2\n---\na: on": {"a": True},
}


def helm_reads(helm: Path, chart: Path, snippets: list[str]) -> list[Any]:
    (chart / "templates").mkdir(exist_ok=True)
    (chart / "Chart.yaml").write_text("apiVersion: v2\nname: oracle\nversion: 1.0.0\n")
    (chart / "templates" / "answers.yaml").write_text(TEMPLATE)
    (chart / "snippets.json").write_text(json.dumps(snippets))
    output = subprocess.run([helm, "template", chart], check=True, capture_output=True, text=True).stdout
    encoded = [line[2:] for line in output.splitlines() if line.startswith("# ") and "Source:" not in line]
    answers = [json.loads(base64.b64decode(line), parse_int=float) or {} for line in encoded]
    return [
        answer if "Error" not in answer else NO_MAPPING if "unmarshaling JSON" in answer["Error"] else REJECTED
        for answer in answers
    ]


def chartlint_reads(snippet: str) -> Any:
    try:
        value = read_one(snippet).value
    except YamlError:
        return REJECTED
    # Helm's templates hold every number as a float.
    return json.loads(json.dumps(value or {}), parse_int=float) if isinstance(value, dict | None) else NO_MAPPING


def differences(helm: Path, chart: Path, snippets: list[str]) -> list[tuple[str, Any, Any]]:
    def exact(answer: Any) -> str:
        # Tells true from 1.0, which == does not.
        return json.dumps(answer, sort_keys=True).replace("-0.0", "0.0")

    answers = zip(snippets, helm_reads(helm, chart, snippets), map(chartlint_reads, snippets), strict=True)
    return [(snippet, theirs, ours) for snippet, theirs, ours in answers if exact(theirs) != exact(ours)]


def test_scalars_as_values_and_as_keys(helm: Path, tmp_path: Path) -> None:
    assert (
        differences(helm, tmp_path, [location.format(scalar) for location, scalar in product(LOCATIONS, SCALARS)]) == []
    )


def test_tagged_scalars(helm: Path, tmp_path: Path) -> None:
    snippets = [
        location.format(f"{tag} {scalar}") for location, tag, scalar in product(LOCATIONS[:2], TAGS, ["", *SCALARS])
    ]
    assert differences(helm, tmp_path, snippets) == []


def test_documents(helm: Path, tmp_path: Path) -> None:
    assert differences(helm, tmp_path, DOCUMENTS) == []


def test_what_only_chartlint_reads(helm: Path, tmp_path: Path) -> None:
    snippets = list(READ_THOUGH_HELM_REJECTS)
    assert helm_reads(helm, tmp_path, snippets) == [REJECTED] * len(snippets)
    assert {snippet: read_one(snippet).value for snippet in snippets} == READ_THOUGH_HELM_REJECTS


def test_what_only_helm_reads(helm: Path, tmp_path: Path) -> None:
    """go-yaml forgets that an empty flow collection at the root may be a key, and ends the document after it."""
    assert differences(helm, tmp_path, ["{}: a"]) == [("{}: a", {}, REJECTED)]


def _flow_collections(nodes: st.SearchStrategy[str]) -> st.SearchStrategy[str]:
    # No two of these keys become one string: Go would keep either, at random.
    entries = st.tuples(st.sampled_from(["a", "b", "<<", "1", "on", "c:d"]), nodes).map(": ".join)
    lists = st.lists(nodes, max_size=3).map(lambda items: f"[{', '.join(items)}]")
    mappings = st.lists(entries, max_size=3).map(lambda items: f"{{{', '.join(items)}}}")
    return st.tuples(st.sampled_from(["", "", "&p ", "&q "]), lists | mappings).map("".join)


NUMBER_LIKE = st.text("0123456789_.+-eExXob", min_size=1, max_size=8) | st.floats().map(repr)
NODES = st.recursive(st.sampled_from(["*p", "*q"]) | st.sampled_from(SCALARS), _flow_collections, max_leaves=6)
SYNTAX = st.lists(st.sampled_from([*"ab:,[]{}\"'\\#-?|>\t\n ", ": ", "\n  ", "- ", "&p ", "*p", "é"]), max_size=10)


@pytest.mark.parametrize(
    "snippets",
    [
        NUMBER_LIKE.map("{0}: {0}".format),
        NODES.map("p: &p {{a: 1}}\nq: &q {{a: 2, b: 2}}\nr: {}\ns: *p".format),
        # Never the first thing in a document, where Go has the slip that the test above pins.
        st.builds(str.format, st.sampled_from(LOCATIONS), SYNTAX.map("".join)).map("first: 1\n{}".format),
    ],
    ids=["numbers", "anchors", "syntax"],
)
@settings(max_examples=10, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_generated_snippets(helm4: Path, tmp_path: Path, snippets: st.SearchStrategy[str], data: st.DataObject) -> None:
    assert differences(helm4, tmp_path, data.draw(st.lists(snippets, min_size=60, max_size=60))) == []
