"""A name counts as changing only if the rendered name does. A branch that is switched off decides nothing."""

from pathlib import Path

from tests.support import cli
from tests.support.changes import KEEP, check_change, hazards, job, manifest

VALUES = "never: false\nstamp: '20240101'\nroutes: {a: b}\nport: 80"
DAY = '{{ now | date "20060102" }}'
HASH = "{{ toYaml .Values.routes | sha256sum | trunc 8 }}"


def unused(branch: str, otherwise: str) -> str:
    return "{{ if .Values.never }}" + branch + "{{ else }}" + otherwise + "{{ end }}"


FIXED = {
    "release-name": unused(DAY, "{{ .Release.Name }}"),
    "literal": unused(DAY, "20240102"),
    "value": '{{ .Values.stamp | default (now | date "20060102") }}',
    "short-hash": unused(DAY, "{{ .Release.Name | sha256sum | trunc 6 }}"),
    "revision": unused("{{ .Release.Revision }}", "1"),
    "content": unused(HASH, "cafe2024"),
    "content-or-name": unused(HASH, "{{ .Release.Name | sha256sum | trunc 12 }}"),
}
MOVING = {
    "day": DAY,
    "year": '{{ now | date "2006" }}',
    "second": '{{ dateInZone "2006-01-02-15-04-05" now "UTC" }}',
    "epoch": "{{ now | unixEpoch }}",
    "hashed-day": '{{ now | date "20060102" | sha256sum | trunc 40 }}',
    "next-revision": "{{ .Release.Revision }}",
}


def test_only_a_job_with_a_fixed_name_is_patched(tmp_path: Path) -> None:
    before, after = (
        {f"templates/{case}.yaml": job(f"{case}-{name}", image) for case, name in (FIXED | MOVING).items()}
        for image in ("a:1", "a:2")
    )

    report = check_change(tmp_path, cli.chart(before | {"values.yaml": VALUES}), after, "--release-name", "ledger-01")

    assert {Path(at).stem for _, _, at in hazards(report)} == set(FIXED)


def test_only_a_name_that_changes_leaves_kept_objects_behind(tmp_path: Path) -> None:
    moving = MOVING | {
        "values": HASH,
        "number": "{{ toString .Values.port | sha256sum | trunc 12 }}",
        "file": '{{ .Files.Get "values.yaml" | sha256sum | trunc 12 }}',
    }
    files = {
        f"templates/{case}.yaml": manifest("ConfigMap", f"{case}-{name}", KEEP)
        for case, name in (FIXED | moving).items()
    }

    report = cli.check(cli.write(tmp_path, cli.chart(files | {"values.yaml": VALUES})))

    assert {Path(finding.file).stem for finding in report.of("keep/moving-name")} == set(moving)
