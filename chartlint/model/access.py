"""A request as Kubernetes' authorizers see it, and what they say of it."""

from dataclasses import dataclass
from enum import Enum, auto

from chartlint.model.pointer import Field


@dataclass(frozen=True, order=True)
class Access:
    """The attributes of a SubjectAccessReview. A `*` is taken literally, so only a wildcard allows it."""

    verb: str
    group: str = ""
    resource: str = ""  # `pods`, or `pods/log`
    namespace: str = ""  # empty at cluster scope
    name: str = ""  # empty for a list, and for a create by POST
    url: str = ""  # in place of a resource

    @property
    def target(self) -> str:
        """As kubectl writes it: `deployments.apps/scale`."""
        resource, slash, subresource = self.resource.partition("/")
        return self.url or f"{resource}{f'.{self.group}' if self.group else ''}{slash}{subresource}"

    @property
    def scope(self) -> str:
        return f"in namespace {self.namespace}" if self.namespace else "at cluster scope"


class UnknownReason(Enum):
    """Why files that do not grant a right cannot rule it out."""

    UNREADABLE = auto()  # a binding or role that could grant it is absent, or has values that only the cluster knows
    VERSION = auto()  # a built-in role may hold it in a Kubernetes whose roles are not on record
    STRANGER = auto()  # they say nothing of the user
    UNBOUND = auto()  # they hold the account or its neighbours, but no binding for it
    AGGREGATION = auto()  # something that is installed apart from them may add it to a role


@dataclass(frozen=True)
class AccessDecision:
    """Yes, no, or with a doubt: unknown."""

    allowed: bool
    condition: UnknownReason | None = None
    nearest: Field | None = None  # the user's rule, role or binding that comes closest to granting it

    @property
    def is_rejection(self) -> bool:
        return not self.allowed and self.condition is None
