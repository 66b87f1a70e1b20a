import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartlint.kube.go_patterns import matches


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("b", "abc", True),
        ("^a$", "a\n", False),
        (r"^\d$", "٣", False),
        (r"\Aa\z", "a", True),
        ("^[[:alpha:]_]{2,3}$", "a_b", True),
        ("^[[:alpha:]_]{2,3}$", "abcd", False),
        ("(?i)^skip$", "Skip", True),
        ("^(?P<n>a|)[]|&&]$", "]", True),
        ("^a{,2}$", "a{,2}", True),
        ("^([a-z]+-?)*$", "a" * 250 + "!", False),
        (r"^\p{L}$", "é", True),
        ("(?s).", "\n", True),
        ("^.$", "\ud800", True),
        pytest.param("^a+$", "a" * 5000, True, id="long text"),
        ("(?=a)", "a", None),
        ("(a", "a", None),
        ("[z-a]", "a", None),
        ("((a?){999}){999}", "a", None),
    ],
)
def test_matches(pattern: str, text: str, expected: bool | None, capfd: pytest.CaptureFixture[str]) -> None:
    assert matches(pattern, text) is expected
    assert capfd.readouterr().err == ""


def test_a_match_that_could_take_too_long_is_not_tried() -> None:
    assert matches("[ab]{1000}" * 10, "a" * 200_000) is None


patterns = st.recursive(
    st.sampled_from(["a", "b", ".", "[^a]", "^", "$"]),
    lambda inner: (
        st.builds("{}{}".format, inner, inner)
        | st.builds("({}|{})".format, inner, inner)
        | st.builds("({}){}".format, inner, st.sampled_from(["*", "+", "?", "{2}", "{1,3}", "{2,}", "*?"]))
    ),
    max_leaves=6,
)


@settings(max_examples=400)
@given(patterns, st.text("ab", max_size=6))
def test_it_agrees_with_re_where_the_dialects_agree(pattern: str, text: str) -> None:
    assert matches(f"^({pattern})$", text) is bool(re.search(f"^({pattern})$", text))
