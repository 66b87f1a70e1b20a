"""A request as the Kubernetes authorizers see it, and their decision."""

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
    """Why a permission may exist although the files do not grant it."""

    UNREADABLE = auto()  # a binding or role that could grant it is absent, or has values that only the cluster knows
    VERSION = auto()  # a built-in role may have it in a Kubernetes version whose roles chartlint does not know
    STRANGER = auto()  # the files do not mention the user
    UNBOUND = auto()  # the files have the ServiceAccount or related objects, but no binding for it
    AGGREGATION = auto()  # something that is installed separately may add it to an aggregated role


@dataclass(frozen=True)
class AccessDecision:
    """Allowed, denied, or unknown if `condition` is set."""

    allowed: bool
    condition: UnknownReason | None = None
    nearest: Field | None = None  # the user's rule, role or binding that comes closest to granting it

    @property
    def is_rejection(self) -> bool:
        return not self.allowed and self.condition is None
