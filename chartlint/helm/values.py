"""Values files, and other places that set values."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from chartlint.documents.reader import read_all
from chartlint.documents.source import Source
from chartlint.documents.text import LimitError, YamlError, decode
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.model.data import KeyPath
from chartlint.model.location import Location
from chartlint.model.unchecked import UncheckedKind
from chartlint.system.paths import read_bounded


@dataclass(frozen=True)
class Layer:
    """Values that were written in one place."""

    data: Any
    locate: Callable[[KeyPath], Location]


def layers_in(source: Source) -> list[Layer]:
    return [
        Layer(document.value, partial(source.field, document=index)) for index, document in enumerate(source.documents)
    ]


def read_values(path: Path, shown_as: str) -> Source:
    """Read here first, because Helm's own error would name a staged copy, and at times the wrong line."""
    try:
        data = read_bounded(path)
    except OSError as error:
        raise CannotRenderError(f"{shown_as} cannot be read: {error.strerror}", kind=UncheckedKind.FILE) from None
    source = Source.of(shown_as, data)
    try:
        documents = read_all(decode(data))
    except LimitError as error:
        raise CannotRenderError(f"{shown_as}:{error.line}: {error.cause}") from None
    except YamlError as error:
        raise InvalidChartError(f"{path.name}: {error.cause}", source.syntax_error(error)) from None
    for index, document in enumerate(documents):
        if not isinstance(document.value, dict):
            raise InvalidChartError(f"{path.name} is not a map", source.field((), index, secret=True))
    return source
