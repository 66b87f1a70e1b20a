"""Holds chartlint's verdicts on Flux objects against a real API server that has Flux's own CRDs.

    python -m benchmarks.flux_schemas CLONES CORPUS [--flux v2.9.4 ...] [--count N]

CLONES is the folder that scripts/derive_flux.py takes. The objects come from the repositories in CORPUS or are made up
from the schema; most then get one random change.
"""

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from chartlint.flux import schemas, versions
from chartlint.kube.go_patterns import matches
from chartlint.model.data import KeyPath, children, dig, text_at
from chartlint.model.semver import Version, parse_version
from chartlint.model.unknown import is_unknown
from scripts.derive_flux import Clones
from tests.support.control_plane import ControlPlane
from tests.support.flux_crds import FluxApis

TEXTS = ["web", "5m", "https://example.com", "oci://example.com/web", "@web/**", "@artifact/", "/"]
ODD: list[Any] = [None, "", "1d", "1.5h", "x" * 300, "My_App", "3", 0, -1, 1.5, True, [], ["a"], [None], {}, {"a": 1}]


def real_specs(corpus: Path) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = defaultdict(list)
    files = sorted(corpus.glob("*/**/*.yaml"))
    for file in random.sample(files, min(len(files), 6000)):
        text = file.read_text(errors="replace") if file.is_file() else ""
        if ".toolkit.fluxcd.io/" in text and len(text) < 5000 and "{{" not in text and not is_unknown(text):
            try:
                for body in YAML(typ="safe").load_all(text):
                    if "ENC[" not in text and isinstance(spec := dig(body, "spec"), dict):
                        found[text_at(body, "kind")].append(spec | ({"values": {}} if "values" in spec else {}))
            except YAMLError:
                continue
    return found


def made_up(schema: dict[str, Any]) -> Any:
    if "enum" in schema:
        return random.choice(schema["enum"])
    match schema.get("type"):
        case "object":
            fields = schema.get("properties", {}).items()
            required = schema.get("required", ())
            return {name: made_up(field) for name, field in fields if name in required or random.random() < 0.3}
        case "array":
            return [made_up(schema["items"]) for _ in range(random.randint(1, 2))]
        case "string":
            return next((text for text in TEXTS if matches(schema.get("pattern", ""), text)), "web")
    return {"integer": 1, "boolean": True}.get(schema.get("type", ""), {})


def paths_in(value: Any, path: KeyPath) -> Iterator[KeyPath]:
    yield path
    for key, child in children(value):
        yield from paths_in(child, (*path, key))


def change(body: dict[str, Any]) -> None:
    *parents, key = random.choice(list(paths_in(body["spec"], ("spec",))))
    holder, dice = dig(body, *parents), random.random()
    if dice < 0.2:
        del holder[key]
    elif dice < 0.35 and isinstance(holder[key], dict):
        holder[key][random.choice(["namespace", "timeout", "force", "colour"])] = deepcopy(random.choice(ODD))
    elif dice < 0.4 and isinstance(holder, list):
        holder.append(deepcopy(holder[0]))
    else:
        holder[key] = deepcopy(random.choice(ODD))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--flux", nargs="+", default=["v2.0.1", "v2.3.0", "v2.6.4", "v2.7.5", "v2.9.4"])
    parser.add_argument("--count", type=int, default=1500, help="objects for each Flux")
    options = parser.parse_args()
    random.seed(1)
    real = real_specs(options.corpus)
    with ControlPlane() as plane:
        for tag in options.flux:
            flux = parse_version(tag) or Version(2)
            server, tally = FluxApis(plane, flux.minor), Counter[str]()
            for crd in Clones(options.clones).crds(tag):
                server.install({key: value for key, value in crd.items() if key != "status"})
            apis = sorted(versions.served(flux.minor))
            for _ in range(options.count):
                api_version, kind = random.choice(apis + [api for api in apis if api[1] == "HelmRelease"] * 4)
                schema = schemas.in_force(api_version, kind, flux)[-1].schema["properties"]["spec"]
                spec = deepcopy(random.choice(real[kind])) if real[kind] and random.random() < 0.5 else made_up(schema)
                body = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}, "spec": spec}
                if random.random() < 0.7:
                    change(body)
                rejection, predicted = server.rejection_of(body), schemas.rejections(body, flux)
                if bool(rejection) != bool(predicted):
                    verdict = "missed" if rejection else "false error"
                elif rejection and not any(violation.outcome in rejection for violation in predicted):
                    verdict = "refused in other words"
                else:
                    tally["refused" if rejection else "accepted"] += 1
                    continue
                tally[verdict] += 1
                print(f"{verdict}: {api_version} {kind}: {rejection[:300]} | {[each.outcome for each in predicted]}")
            print(f"Flux {flux} on {plane.version}: {dict(tally)}", flush=True)


if __name__ == "__main__":
    main()
