"""One run of helm on a private copy of a chart. The work tree is only ever read."""

import base64
import io
import json
import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chartlint.documents.limits import MAX_DEPTH, is_too_deep
from chartlint.helm.chart import Chart, Keys
from chartlint.helm.discovery import Discovery
from chartlint.helm.errors import CannotRenderError
from chartlint.helm.program import Helm
from chartlint.helm.request import RenderRequest
from chartlint.model.unchecked import UncheckedKind
from chartlint.system.process import OUTPUT_LIMIT, private_directory

# Helm runs the deepest template first, so this one sees the values before any other has changed them.
_PROBE = "templates/" + "_/" * 16 + "chartlint-probe.yaml"
_PROBE_CODE = """
{{- define "chartlint.subcharts" }}{ {{- range $key, $chart := .Subcharts }}
{{- toJson $key }}: {{ include "chartlint.subcharts" $chart }}, {{ end }}"": {} }{{ end -}}
probe: {{ printf "[%s, %s]" (toJson .Values | default "{}") (include "chartlint.subcharts" .) | b64enc }}
"""
_WRITE_ERROR = re.compile(r"(write|open|mkdir) output\S*: (?P<cause>no space left on device|disk quota exceeded)")


@dataclass(frozen=True)
class Run:
    error: str = ""  # Helm's, from "Error:" on
    files: dict[str, str] = field(default_factory=dict)  # what each template gave
    values: dict[str, Any] = field(default_factory=dict)  # as Helm merged them
    enabled: tuple[Keys, ...] = ()  # the charts that conditions and tags leave enabled
    dump: str = ""  # with `raw`, the output that Helm could not parse


def run(helm: Helm, request: RenderRequest, discovery: Discovery, seconds: float, *, raw: bool = False) -> Run:
    from chartlint.helm.loopback import kubeconfig_for  # http.server is slow to import, and cached runs never need it

    with private_directory() as home, kubeconfig_for(discovery) as kubeconfig:
        (home / "kubeconfig").write_text(kubeconfig)
        _pack(request, home / "chart.tgz")
        # Without --output-dir Helm maps each object against discovery, and prints nothing if one is not served.
        output = home / "output" / "charts"
        arguments = [f"--namespace={request.namespace}", f"--output-dir={output}", *(["--debug"] if raw else [])]
        for number, values in enumerate(request.values):
            (home / f"values-{number}.yaml").write_text(values, encoding="utf-8", newline="")
            arguments.append(f"--values={home}/values-{number}.yaml")
        arguments += [f"--set={assignment}" for assignment in request.sets]
        arguments += (
            [*discovery.as_flags(), *request.capabilities] if request.is_template else helm.flags_to_ask_the_server
        )
        outcome = helm.template([*arguments, "--", request.name, home / "chart.tgz"], home, seconds)
        if outcome.succeeded:
            return _collect(output)
        error_text = f"\n{outcome.stderr}".partition("\nError: ")[2] or outcome.stderr or "it gave no reason"
        error_text = error_text.partition("\nUse --debug flag")[0].replace(f"{home}/", "").strip()
        if written := _WRITE_ERROR.fullmatch(error_text):
            raise OSError(0, written["cause"])
        return Run(error_text, dump=outcome.stdout.decode(errors="replace"))


def _pack(request: RenderRequest, archive: Path) -> None:
    """One archive is faster to write than a directory of many files."""
    probe = (f"chart/{_PROBE}", (request.prelude + _PROBE_CODE).encode())
    with tarfile.open(archive, "w:gz", compresslevel=0) as tar:
        for name, data in (*_entries(request.chart, "chart"), probe):
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))


def _entries(chart: Chart, directory: str) -> Iterator[tuple[str, bytes]]:
    # Helm would fetch the URLs in a schema's `$ref`, so schemas are left out and `schema.py` validates. In an archive a
    # backslash separates directories and a NUL ends the name, so either could hide a schema under another name.
    if odd := next((name for name in chart.files if "\\" in name or "\0" in name), None):
        raise CannotRenderError(f"the name {odd} has a backslash or a NUL", "rename it, or list it in .helmignore")
    yield from ((f"{directory}/{name}", data) for name, data in chart.files.items() if name != "values.schema.json")
    for number, subchart in enumerate(chart.subcharts):
        yield from _entries(subchart, f"{directory}/charts/{number}")


def _collect(output: Path) -> Run:
    paths = sorted(path for path in output.rglob("*") if path.is_file())
    if sum(path.stat().st_size for path in paths) > OUTPUT_LIMIT:
        raise CannotRenderError(f"it renders more than {OUTPUT_LIMIT >> 20} MiB")
    files = {"/".join(path.relative_to(output).parts[1:]): path.read_bytes().decode(errors="replace") for path in paths}
    try:
        values, subcharts = json.loads(base64.b64decode(files.pop(_PROBE).rpartition("probe: ")[2]))
        if is_too_deep(values or {}):
            raise RecursionError
    except RecursionError:
        raise CannotRenderError(f"its values are nested more than {MAX_DEPTH} deep") from None
    except (KeyError, ValueError):
        raise CannotRenderError("helm wrote no readable output for it", kind=UncheckedKind.PROGRAM) from None
    return Run(files=files, values=values or {}, enabled=tuple(_keys(subcharts, ())))


def _keys(subcharts: dict[str, Any], keys: Keys) -> Iterator[Keys]:
    yield keys
    for key, below in subcharts.items():
        if key:
            yield from _keys(below, (*keys, key))
