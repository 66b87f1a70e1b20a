"""Writes rules/facts/builtin-roles.json from real API servers, one minor after another.

    python -m scripts.derive_builtin_roles [VERSION...]

Each version is installed and started on loopback.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.support.control_plane import ControlPlane

OUTPUT = Path(__file__).resolve().parent.parent / "rules" / "facts" / "builtin-roles.json"
VERSIONS = (
    *("1.20.3", "1.21.2", "1.22.4", "1.23.6", "1.24.3", "1.25.3"),
    *("1.29.4", "1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.34.3"),
)
KINDS = ("ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding")
# The bindings of Kubernetes' own controllers concern no installer.
CONTROLLER = "system:controller:"


def objects_of(plane: ControlPlane) -> Iterator[dict[str, Any]]:
    for kind in KINDS:
        for item in plane.get(f"/apis/rbac.authorization.k8s.io/v1/{kind.lower()}s")["items"]:
            metadata = {key: item["metadata"][key] for key in ("name", "namespace") if key in item["metadata"]}
            if "roleRef" in item:
                if not metadata["name"].startswith(CONTROLLER):
                    parts = item.get("subjects") or []
                    yield {"kind": kind, "metadata": metadata, "roleRef": item["roleRef"], "subjects": parts}
                continue
            metadata["labels"] = item["metadata"].get("labels", {})
            role = {"kind": kind, "metadata": metadata}
            # Aggregation is worked out anew, since the user's roles take part in it.
            yield role | ({key: item[key]} if (key := "aggregationRule") in item else {"rules": item["rules"] or []})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("versions", nargs="*", default=VERSIONS)
    minors: list[int] = []
    seen: dict[str, list[int]] = defaultdict(list)
    for version in parser.parse_args().versions:
        minors.append(int(version.split(".")[1]))
        with ControlPlane(version) as plane:
            for body in objects_of(plane):
                seen[json.dumps(body, sort_keys=True, separators=(",", ":"))].append(minors[-1])
    rows = ",\n".join(
        f'    {{"minors": {json.dumps(found)}, "object": {body}}}' for body, found in sorted(seen.items())
    )
    source = "Read from kube-apiserver by scripts/derive_builtin_roles.py. Do not edit."
    OUTPUT.write_text(f'{{\n  "source": "{source}",\n  "minors": {minors},\n  "objects": [\n{rows}\n  ]\n}}\n')


if __name__ == "__main__":
    main()
