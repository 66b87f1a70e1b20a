"""How a rule says where a problem is. The rule names a path, and the loader turns the path into a `Location`."""

from dataclasses import dataclass, field

from chartlint.model.data import KeyPath
from chartlint.model.location import Location
from chartlint.model.resource import Resource


@dataclass(frozen=True)
class Field:
    """A field of an object. `kind` stands for the object as a whole."""

    resource: Resource
    path: KeyPath = ("kind",)
    lacks_field: bool = field(default=False, compare=False)  # the problem is a missing field below `path`


@dataclass(frozen=True)
class ChartField:
    """A field of the release's Chart.yaml."""

    path: KeyPath


@dataclass(frozen=True)
class Value:
    """One of the release's values, wherever it was last set."""

    path: KeyPath
    secret: bool = False  # mask the value although its key does not look secret, as when the key is misspelt


@dataclass(frozen=True)
class ChartLine:
    """A position that Helm named, in a file given from the chart's root: `charts/redis/templates/pdb.yaml`."""

    file: str
    line: int = 1
    column: int = 0  # 0 is the whole line


@dataclass(frozen=True)
class BrokenOutput:
    """The template line whose output is not a valid manifest."""

    file: str


Pointer = Field | ChartField | Value | ChartLine | BrokenOutput | Location
