"""Keys that a chart looks up by the keys of another map."""

from pathlib import Path

import pytest

from chartlint.helm.chart import load
from chartlint.helm.reads.lookups import Lookups, lookups_in
from tests.support import cli

TEMPLATE = """{{- range $id, $controller := .Values.controllers }}{{ if not (get $.Values.controllers $id).paused }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $id }}}
data:
  random: x{{ randAlpha 8 }}
  size: {{ index $.Values.sizes $.Values.size }}
  mounts: x{{ LOOKUP }}
{{- end }}{{ end }}
{{- define "mounts" }}{{ with .volume.mounts }}{{ get . $.id }}{{ end }}{{ end }}
"""
LOOKUPS = {
    "helper": 'include "mounts" (dict "volume" $.Values.volume "id" $id)',
    "copy": 'dig "mounts" $id "" (toYaml $.Values.volume | fromYaml)',
}
VALUES = """
    controllers: {press: {paused: false}, kiln: {paused: true}}
    size: small
    sizes: {small: s, large: l}
    volume:
      mounts:
        mill: /data
        kiln: /kiln
    """


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("{{ index .mounts $.a $.b }}", {("mounts", 1), ("mounts", 2)}),
        ('{{ index .mounts "main" }}', set()),
        ("{{ hasKey (.mounts | default dict) $.a }}", {("mounts", 1)}),
        ("{{ range $key, $_ := .mounts }}{{ if eq $key $.a }}{{ end }}{{ end }}", {("mounts", 1)}),
        ('{{ range $key, $_ := .mounts }}{{ if eq $key "main" }}{{ end }}{{ end }}', set()),
    ],
)
def test_what_is_a_lookup(code: str, expected: Lookups, tmp_path: Path) -> None:
    cli.write(tmp_path, cli.chart({"templates/a.yaml": code}))

    assert lookups_in(load(tmp_path, "web", tmp_path)) == expected


def test_only_a_key_without_an_entry_is_reported(tmp_path: Path) -> None:
    for name, lookup in LOOKUPS.items():
        files = {"templates/a.yaml": TEMPLATE.replace("LOOKUP", lookup), "values.yaml": "size: a\nsizes: {a: a}"}
        cli.write(tmp_path, cli.chart(files, at=name))
    cli.write(tmp_path, {"given.yaml": VALUES})

    report = cli.check(tmp_path, "-f", "given.yaml", "--namespace=a", "--release-name=a", "--select", "release")

    assert report.brief == [("release/unread-value", "warning", "given.yaml:6")] * len(LOOKUPS)
    assert all(finding.message.endswith("never reads: controllers has no mill") for finding in report.findings)
