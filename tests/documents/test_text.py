import pickle

import pytest

from chartlint.documents.text import LimitError, YamlError, decode

TEXT = "a: é😀\r\nb: 2\n"


@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")]
)
def test_decoding_drops_the_mark_and_keeps_line_ends(mark: str, encoding: str) -> None:
    assert decode((mark + TEXT).encode(encoding)) == TEXT


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a: 1\né: ".encode() + b"\xe9", "line 2, column 4: the text is not valid UTF-8"),
        ("\ufeffa: ".encode() + b"\xe9", "line 1, column 4: the text is not valid UTF-8"),
        ("\ufeffa: 1\nb".encode("utf-16-le")[:-1], "line 2, column 1: the text is not valid UTF-16"),
    ],
)
def test_a_bad_byte_is_located(data: bytes, message: str) -> None:
    with pytest.raises(YamlError) as caught:
        decode(data)
    assert str(caught.value) == message


@pytest.mark.parametrize("kind", [YamlError, LimitError])
def test_errors_can_cross_processes(kind: type[YamlError]) -> None:
    error = pickle.loads(pickle.dumps(kind(2, 3, "why")))
    assert (type(error), error.line, error.column, error.cause) == (kind, 2, 3, "why")
