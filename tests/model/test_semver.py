import json
import subprocess
from itertools import product
from pathlib import Path
from random import Random

import pytest

from chartlint.model.semver import MAX_LENGTH, Version, parse_range, parse_version

TEMPLATE = """\
kind: Answers
answers: x{{ range .Files.Get "pairs.json" | fromJsonArray }}{{ semverCompare (first .) (last .) | int }}{{ end }}
"""

OPERATORS = ["", "=", "!=", ">", "<", ">=", "=>", "<=", "=<", "~", "~>", "^"]
SUFFIXES = ["", "", "", "", "-0", "-1", "-rc.2", "-rc.10", "-rc", "-eks-4", "+k3s1", "-0+b"]
BOUNDS = ["*", "x.1", "0", "0.x", "0.0", "0.0.0", "0.0.1", "0.1", "0.1.1", "1", "1.X.1", "1.1", "1.1.*", "1.1.1"]
ODD_RANGES = ["1 , 2", "\t>= 1\n<2 ", "01.01", "1.x.2x", "x.|", "1 - 2||3", "0||1 - 2", "1-2"]
INVALID_RANGES = [
    *["", " ", "latest", ">=", "==1", "<>1", "> = 1", "V1", "1.", "1.2.3.4", "1.2x", "1-", "1+", "1-01", "1-a..b"],
    *["1,", ",1", "1,,2", ">=1<2", "1 ||", "|| 1", "1 | 2", "1 && 2", "1 -2", "1 - ", ">=1 - 2", "0 1 - 2"],
    *["1 - 2 - 3", "\u0661", "1\u00a02", "18446744073709551616"],
]
INVALID_VERSIONS = ["", "v", "V1", " 1", "1\n", "1.x", "1.2.3.4", "1-01", "1-", "1+a_b", "18446744073709551616"]


def render(helm: Path, chart: Path, pairs: list[tuple[str, str]]) -> subprocess.CompletedProcess[str]:
    (chart / "templates").mkdir(exist_ok=True)
    (chart / "Chart.yaml").write_text("apiVersion: v2\nname: oracle\nversion: 1.0.0\n")
    (chart / "templates" / "answers.yaml").write_text(TEMPLATE)
    (chart / "pairs.json").write_text(json.dumps(pairs))
    return subprocess.run([helm, "template", chart], capture_output=True, text=True, check=False)


def helm_admits(helm: Path, chart: Path, pairs: list[tuple[str, str]]) -> list[bool]:
    result = render(helm, chart, pairs)
    assert result.returncode == 0, result.stderr
    return [digit == "1" for digit in result.stdout.partition("answers: x")[2].strip()]


def admits(range_text: str, version_text: str, *, prerelease_per_term: bool = False) -> bool:
    range_, version = parse_range(range_text), parse_version(version_text)
    assert range_, range_text
    assert version, version_text
    return range_.admits(version, prerelease_per_term=prerelease_per_term)


def single_terms() -> list[tuple[str, str]]:
    terms = map("".join, product(OPERATORS, BOUNDS, ["", "-1"]))
    versions = [f"{a}.{b}.{c}{suffix}" for a, b, c in product("012", repeat=3) for suffix in ["", "-1", "-2"]]
    return list(product([*terms, *ODD_RANGES], versions))


def compound_ranges() -> list[tuple[str, str]]:
    random = Random(0)

    def version(parts: str) -> str:
        numbers = ".".join(random.choices(parts, k=random.randint(1, 3)))
        return random.choice(["", "v"]) + numbers + random.choice(SUFFIXES)

    def term() -> str:
        return random.choice(OPERATORS) + random.choice(["", " "]) + version("001122xX*")

    def group() -> str:
        if random.random() < 0.2:
            return f"{version('012x')} - {version('012x')}"
        return random.choice([" ", ",", ", "]).join(term() for _ in range(random.randint(1, 3)))

    return [(" || ".join(group() for _ in range(random.randint(1, 3))), version("012")) for _ in range(5000)]


def test_ranges_admit_what_helm_admits(helm: Path, tmp_path: Path) -> None:
    pairs = single_terms() + compound_ranges()
    answers = helm_admits(helm, tmp_path, pairs)
    assert 0.2 < sum(answers) / len(answers) < 0.8
    assert [(*pair, answer) for pair, answer in zip(pairs, answers, strict=True) if admits(*pair) != answer] == []


@pytest.mark.parametrize("text", INVALID_RANGES)
def test_invalid_range(helm4: Path, tmp_path: Path, text: str) -> None:
    assert "error calling semverCompare" in render(helm4, tmp_path, [(text, "1.0.0")]).stderr
    assert parse_range(text) is None


@pytest.mark.parametrize("text", INVALID_VERSIONS)
def test_invalid_version(helm4: Path, tmp_path: Path, text: str) -> None:
    assert "error calling semverCompare" in render(helm4, tmp_path, [("*", text)]).stderr
    assert parse_version(text) is None


@pytest.mark.parametrize(
    ("text", "helm_3_15", "helm_3_19"),
    [
        (">=1.23.0", False, False),
        (">=1.23.0-0", True, True),
        (">=1.23.0-0 <1.30.0", False, True),
        (">=1.23.0-0 <1.30.0-0", True, True),
        ("1.23.0-0 - 1.30", False, True),
        (">=1.23.0 || <1.0.0-0", False, False),
        ("!=1.28.0", True, False),
        ("!=1.28", False, False),
    ],
)
def test_a_vendor_version_before_and_since_helm_3_19(text: str, helm_3_15: bool, helm_3_19: bool) -> None:
    assert admits(text, "v1.29.5-eks-49c6de4", prerelease_per_term=True) == helm_3_15
    assert admits(text, "v1.29.5-eks-49c6de4") == helm_3_19


@pytest.mark.parametrize(
    ("text", "whole"), [("v1.2", "1.2.0"), ("01", "1.0.0"), ("1-rc.1+007", "1.0.0-rc.1+007"), ("1.2.3--", "1.2.3--")]
)
def test_versions_are_read_leniently(text: str, whole: str) -> None:
    assert str(parse_version(text)) == whole


def test_order_is_semver_precedence() -> None:
    prereleases = ["2", "10", "A", "alpha", "alpha.1", "alpha.beta", "beta.2", "beta.11", ""]
    versions = [*(Version(1, 0, 0, prerelease) for prerelease in prereleases), Version(1, 9), Version(1, 10)]
    assert sorted(Random(0).sample(versions, len(versions))) == versions


def test_the_build_does_not_tell_versions_apart() -> None:
    assert {parse_version("1.0.0+a"), parse_version("1.0.0+b")} == {Version(1)}


@pytest.mark.parametrize("unit", ["1", "1 ", " ", "1-a.", "x|"])
@pytest.mark.parametrize("length", [MAX_LENGTH - 1, MAX_LENGTH * 100])
def test_long_nonsense_is_refused(unit: str, length: int) -> None:
    text = unit * (length // len(unit)) + "?"
    assert (parse_range(text), parse_version(text)) == (None, None)
