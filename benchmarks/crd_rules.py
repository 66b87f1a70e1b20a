"""Holds chartlint's verdicts on custom resources against a real API server, with the CRDs and examples of a project.

    python -m benchmarks.crd_rules CHECKOUT CRDS [--changes N] [--flux VERSION]

CRDS is the directory of the project's CRDs within CHECKOUT. The examples are the objects in its YAML files and in the
YAML blocks of its Markdown files. Each is also sent with N seeded changes, most of which fit the schema and so reach
the CEL rules. With --flux, chartlint's built-in tables for that version must agree too.
"""

import argparse
import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from benchmarks.flux_schemas import made_up, paths_in
from chartlint.analysis.crds.definitions import Definition, definitions_in, version_of
from chartlint.analysis.crds.validation import rejections
from chartlint.documents.reader import read_all
from chartlint.documents.text import YamlError
from chartlint.flux import schemas
from chartlint.kube import cel
from chartlint.kube.cel_rules import schema_below
from chartlint.model.data import dig, leaves, map_at, text_at
from chartlint.model.semver import parse_version
from tests.support.control_plane import ApiError, ControlPlane
from tests.support.flux_crds import install_crd, message_of
from tests.support.rbac import cluster_of, release_of

Body = dict[str, Any]

TEXTS = ["", "a", "/", "/a//b", "/a/../b", "/a#", "/%2f", "1s", "2h", "10.0.0.1", "*.example.com", "a.*.example.com"]
BLOCK = re.compile(r"^```ya?ml\n(.*?)^```", re.M | re.S)


def objects_in(directory: Path) -> Iterator[Body]:
    for file in sorted(file for file in directory.rglob("*") if file.suffix in (".yaml", ".yml", ".md")):
        text = file.read_text(errors="replace") if file.is_file() else ""
        for part in BLOCK.findall(text) if file.suffix == ".md" else [text]:
            try:
                yield from (document.value for document in read_all(part) if isinstance(document.value, dict))
            except YamlError:
                continue  # a template, or an excerpt


def examples_of(crd: Definition, objects: list[Body]) -> list[Body]:
    """Distinct ones. Only the spec counts."""
    versions = [f"{crd.group}/{version}" for version in crd.served]
    found = (body for body in objects if body.get("kind") == crd.kind and body.get("apiVersion") in versions)
    bodies = (
        {"apiVersion": body["apiVersion"], "kind": crd.kind, "metadata": {"name": "default"}, "spec": body["spec"]}
        for body in found
        if map_at(body, "spec")
    )
    return list({json.dumps(body, sort_keys=True): body for body in bodies}.values())


def changed(body: Body, schema: Body, texts: dict[str, list[Any]]) -> Body:
    """With fields that are added, removed, repeated, or given a value that the same key has in another example."""
    body = deepcopy(body)
    for _ in range(random.randint(1, 3)):
        path, own = random.choice(list(paths_in(body["spec"], ("spec",)))), schema
        for step in path:
            own = schema_below(own, step)
        value, holder = dig(body, *path), dig(body, *path[:-1])
        if len(path) > 1 and random.random() < 0.2:
            del holder[path[-1]]
        elif isinstance(value, dict) and own.get("properties"):
            key = random.choice(list(own["properties"]))
            value[key] = made_up(own["properties"][key])
        elif isinstance(value, list) and value and "items" in own:
            value.append(random.choice([deepcopy(value[0]), made_up(own["items"])]))
        elif not isinstance(value, dict | list):
            others = TEXTS if isinstance(value, str) and random.random() < 0.4 else texts.get(str(path[-1]))
            holder[path[-1]] = random.choice(own.get("enum") or others or [value])
    return body


def rejection_of(plane: ControlPlane, crd: Definition, body: Body) -> str:
    spec = crd.resource.body["spec"]
    scope = "namespaces/default/" if spec["scope"] == "Namespaced" else ""
    try:
        plane.apply(f"/apis/{body['apiVersion']}/{scope}{spec['names']['plural']}/default", body, dry_run=True)
    except ApiError as error:
        return message_of(error)
    return ""


def rules_of(crd: Definition) -> list[Body]:
    body = crd.resource.body
    return [dig(body, *path[:-1]) for path, _ in leaves(body) if path[-3::2] == ("x-kubernetes-validations", "rule")]


def verdict(rejection: str, outcomes: list[str], messages: set[str]) -> str:
    """`messages` are those of all the CRD's rules. The server and chartlint must name the same of them."""
    if bool(rejection) != bool(outcomes):
        return "MISSED" if rejection else "FALSE ERROR"
    if not rejection:
        return "both accept"
    if not messages.intersection(outcomes):
        return "both reject by the schema"
    by_server = {message for message in messages if re.search(rf": {re.escape(message)}(,|\]|$)", rejection)}
    return "both reject by the same rules" if by_server == set(outcomes) else "REJECTED BY OTHER RULES"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("crds", type=Path)
    parser.add_argument("--changes", type=int, default=10, help="changed copies of each example")
    parser.add_argument("--flux", type=parse_version)
    options = parser.parse_args()
    random.seed(1)
    crds = list(definitions_in(release_of(*objects_in(options.checkout / options.crds)).resources))
    objects, cluster = list(objects_in(options.checkout)), cluster_of(helm="4.0")
    tallies, broken = {"examples": Counter[str](), "changed": Counter[str]()}, set()
    with ControlPlane() as plane:
        for crd in crds:
            install_crd(plane, {key: value for key, value in crd.resource.body.items() if key != "status"})
            examples, texts = examples_of(crd, objects), dict[str, list[Any]]()
            messages = {text_at(rule, "message").strip() for rule in rules_of(crd)} - {""}
            for path, value in leaves(examples):
                texts.setdefault(str(path[-1:] and path[-1]), []).append(value)
            for example, copy in ((example, copy) for example in examples for copy in range(options.changes + 1)):
                schema = crd.schema(version_of(release_of(example).resources[0]))
                body = changed(example, schema, texts) if copy else example
                rejection, release = rejection_of(plane, crd, body), release_of(body)
                outcomes = [error.outcome for error in rejections(release.resources[0], crd, release, cluster)]
                result = verdict(rejection, outcomes, messages)
                if options.flux and bool(schemas.rejections(body, options.flux)) != bool(rejection):
                    result = "THE TABLES DISAGREE"
                tallies["changed" if copy else "examples"][result] += 1
                broken |= {(crd.kind, message) for message in messages.intersection(outcomes)}
                if result.isupper():
                    print(f"{result}: {rejection[:600]} | {outcomes} | {json.dumps(body)[:900]}", flush=True)
    rules = {(crd.kind, rule["rule"], text_at(rule, "message")) for crd in crds for rule in rules_of(crd)}
    supported, named = sum(cel.is_supported(rule) for _, rule, _ in rules), {rule[::2] for rule in rules}
    print(f"{len(crds)} CRDs on {plane.version}: {supported} of {len(rules)} distinct rules compile")
    print(f"{len(broken)} of their {len(named)} messages were met")
    for name, tally in tallies.items():
        print(f"{name}: {dict(sorted(tally.items()))}")


if __name__ == "__main__":
    main()
