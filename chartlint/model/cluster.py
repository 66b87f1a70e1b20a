"""What a rule may ask about the cluster that a release goes to."""

from enum import Enum, auto
from typing import Protocol

from chartlint.model.target import Target


class Answer(Enum):
    """Unknown never gives an error."""

    YES = auto()
    NO = auto()
    UNKNOWN = auto()


class Cluster(Protocol):
    @property
    def target(self) -> Target: ...

    def serves(self, api_version: str, kind: str = "") -> Answer:
        """Whether it serves the kind at that version, or with no kind, anything at that version."""

    def holds(self, kind: str, namespace: str, name: str) -> Answer:
        """Whether the object is there before the release is installed."""
