"""Writes rules/facts/kubernetes-fields.json from the Go types that the API server decodes objects into.

    python scripts/derive_kubernetes_fields.py API APIMACHINERY APIEXTENSIONS_APISERVER KUBE_AGGREGATOR

Each argument is a clone, with its tags, of the repository of that name under github.com/kubernetes.
Run derive_kubernetes_apis.py first: it decides which kinds and minors there are.
"""

import argparse
import json
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

FACTS = Path(__file__).resolve().parent.parent / "rules" / "facts"
OLDEST_MINOR = 16
# Each Go module, with the files that hold its versioned types.
MODULES = {
    "api": "*/v*/*.go",
    "apimachinery": "pkg/apis/meta/v1/*.go",
    "apiextensions-apiserver": "pkg/apis/apiextensions/v*/*.go",
    "kube-aggregator": "pkg/apis/apiregistration/v*/*.go",
}
# By the last part of the Go name: the types that decode themselves, and Go's own.
SCALARS = {
    **dict.fromkeys(["string", "UID", "NodeName", "PatchType", "Duration"], "string"),
    **dict.fromkeys(["Time", "MicroTime"], "time"),
    **dict.fromkeys(["RawExtension", "FieldsV1", "Fields", "JSON"], "any"),
    "JSONSchemaProps": "any",  # a CRD's schema is most of the bytes of a chart that has one
    "IntOrString": "int-or-string",
    "Quantity": "quantity",
    "bool": "boolean",
    "int32": "int32",
    "int64": "int64",
}
WANTED_LINES = r'^type |^const GroupName|json:"|"k8s\.io/|^\s+// ?\+list(Type|MapKey)='

Shape = tuple[str, tuple[str, ...]]  # a field's type, and the keys that tell the items of a list apart


@dataclass(frozen=True)
class GoField:
    name: str  # empty if its own fields are inlined
    type: str
    keys: tuple[str, ...]


@dataclass
class Source:
    """The types of one minor, each named `import/path.Name`."""

    api_versions: dict[str, str] = field(default_factory=dict)
    structs: dict[str, list[GoField]] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)

    def read(self, module: str, repository: Path, minor: int) -> None:
        command = ["git", "-C", str(repository), "grep", "-E", WANTED_LINES, f"kubernetes-1.{minor}.0", "--"]
        command += [MODULES[module], ":!*generated*", ":!*_test.go"]
        files: dict[str, list[str]] = {}
        for hit in subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines():
            _, path, line = hit.split(":", 2)
            files.setdefault(path, []).append(line)
        for path, lines in files.items():
            self._read_file(f"k8s.io/{module}/{Path(path).parent}", lines)

    def _read_file(self, package: str, lines: list[str]) -> None:
        imports: dict[str, str] = {}
        fields: list[GoField] = []
        markers: list[str] = []

        def qualified(written: str) -> str:
            holders, name = split_holders(re.sub(r"map\[[\w.]+\]", "{}", written).replace("*", ""))
            alias, _, name = name.rpartition(".")
            return f"{holders}{imports.get(alias, alias) if alias else package}.{name}"

        for line in lines:
            if found := re.fullmatch(r'(?:import)?\s+(?:(\w+) )?"(k8s\.io/.*)"', line):
                imports[found[1] or Path(found[2]).name] = found[2]
            elif found := re.match(r'const GroupName = "(.*)"', line):
                self.api_versions[package] = f"{found[1]}/{Path(package).name}".lstrip("/")
            elif found := re.match(r"type (\w+) (?:= )?(\S+)", line):
                fields, markers = [], []
                if found[2].startswith("struct"):
                    self.structs[f"{package}.{found[1]}"] = fields
                else:
                    self.aliases[f"{package}.{found[1]}"] = qualified(found[2])
            elif found := re.match(r"\s+// ?\+(list\S+)", line):
                markers.append(found[1])
            elif found := re.match(r'\t(?:\w+\s+)?([^\s/]+)\s+`.*?json:"([^",]*)', line):
                if found[2] != "-":
                    fields.append(GoField(found[2], qualified(found[1]), list_keys(markers, line)))
                markers = []

    def shapes(self, struct: str) -> dict[str, tuple[Shape, str]]:
        """Each field's shape, and the Go name of what it holds."""
        shapes: dict[str, tuple[Shape, str]] = {}
        for go_field in self.structs[struct]:
            holders, name = self._resolved(go_field.type)
            if not go_field.name:
                shapes |= self.shapes(name)
            elif name.endswith(".byte"):
                shapes[go_field.name] = ((f"{holders.removesuffix('[]')}bytes", ()), "")
            elif scalar := SCALARS.get(name.rpartition(".")[2]):
                shapes[go_field.name] = ((holders + scalar, ()), "")
            else:
                shapes[go_field.name] = ((holders + self.title(name), go_field.keys if holders == "[]" else ()), name)
        return shapes

    def title(self, struct: str) -> str:
        package, _, name = struct.rpartition(".")
        return f"{self.api_versions[package]}/{name}"

    def _resolved(self, written: str) -> tuple[str, str]:
        holders, name = split_holders(written)
        if name not in self.aliases:
            return holders, name
        inner, name = self._resolved(self.aliases[name])
        return holders + inner, name


def split_holders(written: str) -> tuple[str, str]:
    name = written.lstrip("[]{}")
    return written.removesuffix(name), name


def list_keys(markers: list[str], line: str) -> tuple[str, ...]:
    """As server-side apply reads them: a list type wins over a patch strategy."""
    if any(marker.startswith("listType=") for marker in markers):
        return tuple(marker.partition("=")[2] for marker in markers if marker.startswith("listMapKey="))
    return tuple(re.findall(r'patchMergeKey:"(\w+)"', line)) if re.search(r'patchStrategy:"[^"]*merge', line) else ()


def types_of(source: Source, kinds: set[str]) -> dict[str, dict[str, Shape]]:
    """The kinds, and every type that they lead to."""
    types: dict[str, dict[str, Shape]] = {}
    versioned = (name for name in source.structs if name.rpartition(".")[0] in source.api_versions)
    waiting = [name for name in versioned if source.title(name) in kinds]
    while waiting:
        struct = waiting.pop()
        if source.title(struct) not in types:
            shapes = source.shapes(struct)
            types[source.title(struct)] = {name: shape for name, (shape, _) in shapes.items()}
            waiting += [inner for _, inner in shapes.values() if inner]
    return types


def spans(shapes: dict[int, Shape], newest: int) -> str:
    """`TYPE FIRST-LAST KEY…` for each run of minors in which a field stays the same. LAST is empty if it lasts."""
    runs: list[tuple[Shape, int, int]] = []
    for minor, shape in shapes.items():
        goes_on = runs and runs[-1][0] == shape and runs[-1][2] == minor - 1
        runs.append((shape, runs.pop()[1] if goes_on else minor, minor))
    return "; ".join(
        " ".join([name, f"{first}-{last if last < newest else ''}", *keys]) for (name, keys), first, last in runs
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for module in MODULES:
        parser.add_argument(module, type=Path)
    repositories = vars(parser.parse_args())
    table = json.loads((FACTS / "kubernetes-apis.json").read_bytes())
    newest = table["newest_minor"]
    history: dict[str, dict[str, dict[int, Shape]]] = {}
    for minor in range(OLDEST_MINOR, newest + 1):
        source = Source()
        for module, repository in repositories.items():
            try:
                source.read(module, repository, minor)
            except subprocess.CalledProcessError:
                parser.error(f"{repository} is no clone of kubernetes/{module} with the tag kubernetes-1.{minor}.0")
        living = (api for api in table["apis"] if api["introduced"] <= minor < (api["removed"] or newest + 1))
        for name, fields in types_of(source, {f"{api['api_version']}/{api['kind']}" for api in living}).items():
            known = history.setdefault(name, {})
            for key, shape in fields.items():
                known.setdefault(key, {})[minor] = shape
    origin = (
        f"Derived from github.com/kubernetes/{{{','.join(MODULES)}}}, 1.{OLDEST_MINOR} to 1.{newest}, "
        "by scripts/derive_kubernetes_fields.py. Do not edit."
    )
    rows = ",\n".join(
        f"    {json.dumps(name)}: {json.dumps({key: spans(fields[key], newest) for key in sorted(fields)})}"
        for name, fields in sorted(history.items())
    )
    output = FACTS / "kubernetes-fields.json"
    output.write_text(f'{{\n  "source": {json.dumps(origin)},\n  "types": {{\n{rows}\n  }}\n}}\n', encoding="utf-8")
    print(f"wrote {len(history)} types, up to Kubernetes 1.{newest}, to {output}")


if __name__ == "__main__":
    main()
