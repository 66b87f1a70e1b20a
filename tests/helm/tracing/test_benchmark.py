"""The measure of benchmarks/tracing.py is worth something only if it rejects a wrong line."""

from pathlib import Path

from benchmarks.tracing import Claim, confirmed
from chartlint.helm.chart import load
from chartlint.model.location import Location

TEMPLATE = """\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
  {{- if false }}
  - image: same
  {{- else }}
  - image: same
  {{- end }}
  {{- toYaml .Values.extra | nindent 2 }}
  - image: {{ "same" }}
"""


def test_only_the_line_that_writes_a_field_is_confirmed(chart, tmp_path):
    chart({"templates/pod.yaml": TEMPLATE, "values.yaml": "extra: [{image: same}]"})
    claims = [
        Claim("image", "templates/pod.yaml", 0, ("spec", "containers", index, "image"), location)
        for index in range(3)
        for location in (Location("templates/pod.yaml", line=line) for line in range(1, 13))
    ]
    right = confirmed(load(tmp_path, ".", Path(tmp_path)), claims)
    assert {(claim.path[2], claim.location.line) for claim in right} == {(0, 9), (1, 11), (2, 12)}
