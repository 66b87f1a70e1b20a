"""Writes rules/facts/flux-versions.json and flux-schemas.json from clones of Flux's repositories.

    python scripts/derive_flux.py FOLDER

FOLDER holds, each under its own name, clones of github.com/fluxcd/flux2, of every controller that it pins, and of
github.com/fluxcd-community/helm-charts. Where a clone lacks a pinned tag, the nearest older one of the same minor
stands in, and the table says so. A new CEL rule needs its check in chartlint/flux/constraints.py; a test tells.
"""

import argparse
import json
import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

FACTS = Path(__file__).resolve().parent.parent / "rules" / "facts"
# Annotations, and keywords that decide only how fields are merged.
UNUSED = {"description", "format", "x-kubernetes-map-type"}


@dataclass(frozen=True)
class Clones:
    directory: Path

    def git(self, repository: str, *args: str) -> str:
        command = ["git", "-C", str(self.directory / repository), *args]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def tags(self, repository: str, prefix: str) -> list[str]:
        """Without pre-releases, oldest first."""
        tags = self.git(repository, "tag", "--list", f"{prefix}*").split()
        return sorted((tag for tag in tags if re.fullmatch(r"[\d.]+", tag.removeprefix(prefix))), key=numbers)

    def controllers(self, flux: str) -> dict[str, str]:
        pins = self.git("flux2", "show", f"{flux}:manifests/crds/kustomization.yaml")
        return dict(re.findall(r"fluxcd/([\w-]+)/releases/download/([^/]+)/", pins))

    def at_hand(self, controller: str, tag: str) -> str:
        siblings = self.tags(controller, tag.rpartition(".")[0] + ".")
        return [sibling for sibling in siblings if numbers(sibling) <= numbers(tag)][-1]

    def crds(self, flux: str) -> list[Any]:
        found = []
        for controller, tag in self.controllers(flux).items():
            for row in self.git(controller, "ls-tree", self.at_hand(controller, tag), "config/crd/bases/").splitlines():
                found.append(parsed(self.git(controller, "show", row.split()[2])))
        return found


@cache
def parsed(text: str) -> Any:
    return next(each for each in YAML(typ="safe").load_all(text) if each)


def numbers(tag: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", tag)[-3:]))


def age(api_version: str) -> tuple[bool, str]:
    return "beta" not in api_version, api_version


def release_row(clones: Clones, tags: list[str]) -> dict[str, Any]:
    """For the releases of one minor."""
    check = clones.git("flux2", "show", f"{tags[0]}:cmd/flux/check.go")
    matrices = clones.git("flux2", "grep", "-h", "KUBERNETES_VERSION: *\\[", tags[-1], "--", ".github/workflows")
    helm: dict[str, str] = {}
    for tag in tags:
        modules = clones.git("helm-controller", "show", f"{clones.controllers(tag)['helm-controller']}:go.mod")
        fork = re.findall(r"helm\.sh/helm/v\d => \S+ v(\S+)", modules)
        version = (fork or re.findall(r"helm\.sh/helm/v\d v(\S+)", modules))[-1].partition("-")[0]
        if version not in helm.values():
            helm[tag.removeprefix("v")] = version
    return {
        "minor": numbers(tags[0])[1],
        "kubernetes_minimum": int(re.findall(r'kubernetesConstraints = \S+\s+">=1\.(\d+)', check)[0]),
        "kubernetes_tested": max(map(int, re.findall(r"\b1\.(\d+)\.\d", matrices))),
        "helm": helm,
        "controllers": clones.controllers(tags[0]),
    }


def api_rows(crds_by_minor: dict[int, list[Any]]) -> list[dict[str, Any]]:
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for minor, crds in crds_by_minor.items():
        for crd in crds:
            names = crd["spec"]["names"]
            for api_version, version in served_in(crd).items():
                first = {"api_version": api_version, "kind": names["kind"], "plural": names["plural"]}
                row = rows.setdefault((names["kind"], api_version), first | {"introduced": minor, "stored": []})
                row["removed"] = minor + 1 if minor + 1 in crds_by_minor else None
                row["stored"] += [minor] if version["storage"] else []
    return sorted(rows.values(), key=lambda row: (row["kind"], age(row["api_version"])))


def served_in(crd: Any) -> dict[str, Any]:
    return {
        f"{crd['spec']['group']}/{version['name']}": version for version in crd["spec"]["versions"] if version["served"]
    }


def chart_rows(clones: Clones) -> dict[str, str]:
    """The first chart for each Flux minor."""
    firsts: dict[str, str] = {}
    for tag in clones.tags("helm-charts", "flux2-"):
        chart = parsed(clones.git("helm-charts", "show", f"{tag}:charts/flux2/Chart.yaml"))
        if minor := re.match(r"v?(2\.\d+)\.\d+$", chart["appVersion"]):
            firsts.setdefault(minor[1], chart["version"])
    return {chart: flux for flux, chart in firsts.items()}


def compact(schema: dict[str, Any]) -> dict[str, Any]:
    kept = {keyword: value for keyword, value in schema.items() if keyword not in UNUSED}
    if "properties" in kept:
        kept["properties"] = {name: compact(field) for name, field in kept["properties"].items()}
    return kept | {key: compact(kept[key]) for key in ("items", "additionalProperties") if type(kept.get(key)) is dict}


def merge_patch(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    changed = {key: merge_patch(old.get(key), value) for key, value in new.items() if old.get(key) != value}
    return changed | {key: None for key in old if key not in new}


def schema_rows(crds_by_tag: dict[str, list[Any]]) -> list[dict[str, Any]]:
    revisions: dict[tuple[str, str], list[tuple[str, Any]]] = defaultdict(list)
    for tag, crds in crds_by_tag.items():
        for crd in crds:
            for api_version, version in served_in(crd).items():
                schema = compact(version["schema"]["openAPIV3Schema"])
                if "status" in schema["properties"]:
                    schema["properties"]["status"] = {"x-kubernetes-preserve-unknown-fields": True}
                known = revisions[crd["spec"]["names"]["kind"], api_version]
                if not known or known[-1][1] != schema:
                    known.append((tag.removeprefix("v"), schema))
    rows = []
    last: dict[str, Any] = {}
    for kind, api_version in sorted(revisions, key=lambda pair: (pair[0], age(pair[1]))):
        for since, schema in revisions[kind, api_version]:
            patch = merge_patch(last.get(kind), schema)
            rows.append({"kind": kind, "api_version": api_version, "since": since, "patch": patch})
            last[kind] = schema
    return rows


def write(name: str, table: dict[str, Any]) -> None:
    """One line a row, so that a new Flux release gives a short diff."""

    def dump(value: Any) -> str:
        if not isinstance(value, list):
            return json.dumps(value)
        return "[\n" + ",\n".join(f"    {json.dumps(row)}" for row in value) + "\n  ]"

    body = ",\n".join(f"  {json.dumps(key)}: {dump(value)}" for key, value in table.items())
    (FACTS / name).write_text(f"{{\n{body}\n}}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    clones = Clones(parser.parse_args().directory)
    tags = clones.tags("flux2", "v2.")
    by_minor = defaultdict(list)
    for tag in tags:
        by_minor[numbers(tag)[1]].append(tag)
    crds = {tag: clones.crds(tag) for tag in tags}
    pinned = {pin for tag in tags for pin in clones.controllers(tag).items()}
    head = {
        "source": f"Derived from Flux {tags[0]} to {tags[-1]} (Apache-2.0) by scripts/derive_flux.py. Do not edit.",
        "read_at_an_older_patch": sorted(" ".join(pin) for pin in pinned if clones.at_hand(*pin) != pin[1]),
    }
    releases = [release_row(clones, each) for each in by_minor.values()]
    apis = api_rows({minor: crds[each[-1]] for minor, each in by_minor.items()})
    write("flux-versions.json", head | {"releases": releases, "apis": apis, "charts": chart_rows(clones)})
    layout = "Each schema is a JSON merge patch on the one before it of the same kind."
    write("flux-schemas.json", {"source": head["source"], "layout": layout, "schemas": schema_rows(crds)})


if __name__ == "__main__":
    main()
