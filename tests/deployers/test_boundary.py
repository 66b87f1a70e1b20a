"""General rules ask a `Deployer`. They do not read its objects, and they compare no version with a literal."""

import ast
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import pytest

import chartlint

ROOT = Path(chartlint.__file__).parent
ABOUT_FLUX = (
    "analysis/flux/*",
    "checks/release/*",
    "checks/skew/flux_*",
    "checks/cluster/stalled.py",
    "checks/rbac/helm_operator.py",
    "checks/skew/api_consumer.py",  # programs that need Flux's APIs
    "checks/skew/crd_not_ordered.py",  # dependsOn and health checks
    "checks/upgrade/release_removed.py",
    "checks/upgrade/release_replaced.py",
)

GENERAL_MODULES = ("chartlint.deployers", "chartlint.deployers.interface", "chartlint.deployers.features")
FLUX_NAMES = {"helm_release", "HelmRelease", "is_helm_release", "is_legacy_release", "flux_of", "flux"}
VERSION_PARTS = {"major", "minor", "patch", "numbers", "helm", "kubernetes"}


def offences(source: str) -> list[str]:
    return [f"{node.lineno}: {ast.unparse(node)}" for node in ast.walk(ast.parse(source)) if is_offence(node)]


def is_offence(node: ast.AST) -> bool:
    match node:
        case ast.ImportFrom(module=str(module), names=names):
            is_concrete = module.startswith("chartlint.deployers") and module not in GENERAL_MODULES
            files = {file.stem for file in (ROOT / "deployers").glob("*.py")} if module in GENERAL_MODULES else set()
            return is_concrete or any(alias.name in FLUX_NAMES | files for alias in names)
        case ast.Attribute(attr=name):
            return name in FLUX_NAMES
        case ast.Call(func=ast.Attribute(attr="list" | "find"), args=[ast.Constant(value=kind), *_]):
            return kind in ("HelmRelease", "Kustomization")
        case ast.Call(func=ast.Name(id="Version" | "parse_version" | "parse_range"), args=arguments):
            return all(isinstance(argument, ast.Constant) for argument in arguments)
        case ast.Compare(left=left, comparators=comparators):
            sides = [left, *comparators]
            return any(map(is_version, sides)) and any(map(is_literal, sides))
    return False


def is_version(node: ast.expr) -> bool:
    return getattr(node, "attr", getattr(node, "id", "")) in VERSION_PARTS


def is_literal(node: ast.expr) -> bool:
    """A number, a tuple of numbers, or a private constant."""
    match node:
        case ast.Constant(value=int()):
            return True
        case ast.Tuple(elts=parts):
            return any(map(is_literal, parts))
        case ast.Name(id=name):
            return name.isupper()
    return False


def general_files() -> Iterator[str]:
    for file in sorted([*ROOT.glob("checks/**/*.py"), *ROOT.glob("analysis/**/*.py")]):
        name = file.relative_to(ROOT).as_posix()
        if not any(fnmatch(name, pattern) for pattern in ABOUT_FLUX):
            yield name


def test_general_rules_ask_the_deployer() -> None:
    found = {name: offences((ROOT / name).read_text(encoding="utf-8")) for name in general_files()}

    assert "checks/upgrade/immutable_field.py" in found
    assert {name: lines for name, lines in found.items() if lines} == {}


@pytest.mark.parametrize("pattern", ABOUT_FLUX)
def test_each_exemption_is_needed(pattern: str) -> None:
    assert any(offences(file.read_text(encoding="utf-8")) for file in ROOT.glob(pattern) if file.is_file())


@pytest.mark.parametrize(
    "source",
    [
        "release.helm_release",
        "cluster.target.flux",
        "cluster.list('HelmRelease')",
        "from chartlint.flux.helm_release import HelmRelease",
        "from chartlint.analysis.flux.installation import flux_of",
        "from chartlint.deployers.helm_cli import HelmCli",
        "from chartlint.deployers import kubectl",
        "Version(2, 8)",
        "helm.major >= 4",
        "25 > target.minor",
        "minor <= _LAST_MINOR",
        "helm.numbers < (4, 0, 5)",
    ],
)
def test_an_offence_is_found(source: str) -> None:
    assert len(offences(source)) == 1


@pytest.mark.parametrize(
    "source", ["from chartlint.deployers import deployer_of", "api.removed <= target.minor", "Version(1, minor)"]
)
def test_general_code_is_no_offence(source: str) -> None:
    assert offences(source) == []
