"""Recognizes helmfiles, which may have any name and have no `kind`."""

import re

from chartlint.model.data import list_at, map_at
from chartlint.workspace.files import Files

_SUFFIXES = (".yaml", ".yml", ".gotmpl")
_USUAL_PATH = re.compile(r"(^|/)(helmfile[^/]*|helmfile\.d/[^/]+)$")
_DECLARES = re.compile(r"^(releases|helmfiles|bases) *:", re.M)
_RELEASES = re.compile(r"^releases *:", re.M)
_SETTINGS = re.compile(r"^(repositories|helmDefaults|environments|templates|bases) *:", re.M)
# helmfile rejects any other key. Values files and other tools' files have `releases` too.
_KEYS = {"releases", "repositories", "helmDefaults", "environments", "templates", "defaultInherit", "bases", "values"}
_KEYS |= {"helmfiles", "commonLabels", "hooks", "namespace", "kubeContext", "chart", "kubeVersion", "apiVersions"}
_KEYS |= {"missingFileHandler", "missingFileHandlerConfig", "lockFilePath", "helmBinary", "kustomizeBinary"}


def find_helmfiles(files: Files) -> list[str]:
    listing = files.scan_root.listing
    # In a chart, only the name tells a helmfile from the chart's own files.
    others = (file for file in listing.own_files if file.endswith(".gotmpl") or "helmfile" in file)
    others = (file for file in others if _USUAL_PATH.search(file) or file.endswith((".yaml.gotmpl", ".yml.gotmpl")))
    candidates = {file for file in (*files.manifests, *others) if file.endswith(_SUFFIXES)}
    with files.searching():
        return sorted(file for file in candidates if _is_helmfile(file, files))


def _is_helmfile(file: str, files: Files) -> bool:
    source = files.source(file)
    if _USUAL_PATH.search(file):
        return bool(_DECLARES.search(source.text)) and "kustomize.config.k8s.io" not in source.text
    if "releases" not in source.text or not _RELEASES.search(source.text) or "helmwave" in file:
        return False
    if not source.documents or file.endswith(".gotmpl"):
        return "{{" in source.text and "chart:" in source.text and bool(_SETTINGS.search(source.text))
    documents = [map_at(document.value) for document in source.documents]
    releases = [map_at(release) for document in documents for release in list_at(document, "releases")]
    has_charts = bool(releases) and all(release.keys() & {"chart", "inherit"} for release in releases)
    return has_charts and all(document.keys() <= _KEYS for document in documents)
