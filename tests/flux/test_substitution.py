"""The expected texts are what fluxcd/pkg/envsubst gives."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chartlint.flux.substitution import SubstitutionError, Use, substitute
from chartlint.model.unknown import UNKNOWN

VARIABLES = {"A": "web", "EMPTY": "", "PATH": "/srv/app/main.tar.gz", "WORD": "hello World", "HIDDEN": UNKNOWN}

EXPANSIONS = {
    "${A}-${A}": "web-web",
    "$A $(A) $ {A} 5$": "$A $(A) $ {A} 5$",
    "$${A} $$ $$$${A}": "${A} $ $${A}",
    "$$${A}": "$web",
    "${NONE}": "",
    "${NONE:=d} ${NONE:-d} ${NONE=d}": "d d d",
    "${EMPTY:=d} ${EMPTY:-d} ${EMPTY=d}": "d d d",
    "${A:=d} ${A:-d} ${A=d}": "web web web",
    "${NONE:=${EMPTY:=${A}.local}}": "web.local",
    "${NONE:=}": "",
    "${A:+other} ${NONE:+other} ${NONE:?message}": "web other message",
    "${#WORD}": "11",
    "${WORD^} ${WORD^^} ${WORD,,}": "Hello World HELLO WORLD hello world",
    "${WORD:6} ${WORD:0:4} ${WORD:6:99}": "World hell World",
    "${WORD: -2}": "hello World",
    "${PATH#*/} ${PATH##*/}": "srv/app/main.tar.gz main.tar.gz",
    "${PATH%.*} ${PATH%%.*}": "/srv/app/main.tar /srv/app/main",
    "${WORD#[a-h]?}": "llo World",
    "${WORD/l/L} ${WORD//l/L} ${WORD//l/}": "heLlo World heLLo WorLd heo Word",
    "${WORD/#hello/bye} ${WORD/%World/you} ${WORD/#World/x}": "bye World hello you hello World",
    r"${PATH//\//-}": "-srv-app-main.tar.gz",
    r"a\\b\/c": r"a\\b\/c",
}
MALFORMED = ["${A[@]}", "${}", "${A", "${ A}", "${A.b}", "${A:}", "${!A}", "${A//l}", "${A-d}"]


@pytest.mark.parametrize("text", EXPANSIONS)
def test_expansions(text: str) -> None:
    assert substitute(text, VARIABLES.get).text == EXPANSIONS[text]


@pytest.mark.parametrize("expression", MALFORMED)
def test_a_malformed_expression_is_an_error_at_its_start(expression: str) -> None:
    with pytest.raises(SubstitutionError) as caught:
        substitute(f"${{A}} and {expression}", VARIABLES.get)
    assert caught.value.offset == len("${A} and ")


def test_only_a_variable_with_no_value_and_no_default_is_undefined() -> None:
    text = "${EMPTY} ${X:=d} $${Y} ${Z} ${A:=${INNER}}"
    assert substitute(text, VARIABLES.get).undefined == (Use("Z", 23, 27), Use("INNER", 33, 41))


@pytest.mark.parametrize("text", ["${HIDDEN}", "${#HIDDEN}", "${HIDDEN:0:2}", "${HIDDEN:=d}", "${A/w/${HIDDEN}}"])
def test_what_is_made_of_an_unknown_value_is_unknown(text: str) -> None:
    assert substitute(text, VARIABLES.get).text == UNKNOWN


def test_flux_up_to_2_2_unescapes_backslashes() -> None:
    assert [substitute(r"a\\b", VARIABLES.get, minor=minor).text for minor in (2, 3)] == [r"a\b", r"a\\b"]


def test_deep_nesting_needs_no_stack() -> None:
    assert substitute("${X:=" * 5000 + "d" + "}" * 5000, VARIABLES.get).text == "d"


def test_replacements_cannot_grow_without_bound() -> None:
    with pytest.raises(SubstitutionError, match="larger than any Kubernetes object"):
        substitute("${B//a/" * 10 + "a" + "}" * 10, {"B": "a" * 100}.get)


@given(st.text("${}A:=/#%*[]\\-1", max_size=20))
def test_doubling_each_dollar_protects_any_text(text: str) -> None:
    assert substitute(text.replace("$", "$$"), VARIABLES.get).text == text
