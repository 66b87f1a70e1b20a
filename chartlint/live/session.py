"""The requests to the API server for one admission review or one audited release."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from chartlint.helm.record import MAX_BYTES
from chartlint.kube.rbac.bindings import groups_of
from chartlint.live.api import SECONDS, Api, ApiError, Body, path_of
from chartlint.live.informer import live_resource
from chartlint.live.inventory import Inventory
from chartlint.model.access import Access
from chartlint.model.cluster import Answer, LookupResult
from chartlint.model.data import dig, list_at, text_at
from chartlint.model.release import Release
from chartlint.model.resource import Resource, group_of

_REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"


class DeadlineExceeded(BaseException):
    """Ends a review at its deadline. It is not an `Exception`, which the engine would report as a crashed rule."""


class RecordOverLimit(BaseException):
    """Ends a review that finds a larger release record than its session allows."""


@dataclass
class Session:
    """What cannot be read is unknown. After one outage, no more requests are sent."""

    inventory: Inventory
    deadline: float = math.inf  # by time.monotonic
    max_record_bytes: int = MAX_BYTES
    requester: Body | None = None  # the `userInfo` of an AdmissionReview; None in an audit, which reads as its user
    namespace: str | None = None  # the namespace of the request
    reuses_denials: bool = True  # whether to reuse denied SubjectAccessReviews from the last few seconds
    outage: str = ""
    forbidden_reads: int = 0  # how many of chartlint's own reads got a 403
    hidden_lookups: int = 0  # how often a rule asked about something that the requester may not read
    secrets: set[str] = field(default_factory=set, repr=False)  # values that are known to come from a Secret
    _answers: dict[str, Body | ApiError] = field(default_factory=dict)
    _permissions: dict[tuple[str, Access], bool | None] = field(default_factory=dict)

    @property
    def user(self) -> str:
        return text_at(self.requester, "username")

    def check_deadline(self) -> None:
        if time.monotonic() > self.deadline:
            raise DeadlineExceeded

    def get(self, *path_parts: str, **query: str) -> Body | ApiError:
        """`path_parts` are the arguments of `path_of`."""
        try:
            path = path_of(*path_parts)
        except ApiError as error:
            return error
        if (key := f"{path}{query}") not in self._answers:
            self._answers[key] = self._send(lambda api, seconds: api.get(path, seconds, **query))
        answer = self._answers[key]
        if isinstance(answer, ApiError) and answer.status == 403:
            self.forbidden_reads += 1
        return answer

    def endpoint(self, api_version: str, kind: str) -> Body | Answer:
        """The kind's entry in API discovery. A miss is not taken from the cache: Helm may just have applied `crds/`."""

        def entry_in(kinds: dict[str, Body]) -> Body | None:
            return kinds.get(kind) if kind else next(iter(kinds.values()), None)

        if known := entry_in(self.inventory.served.get(api_version) or {}):
            return known
        answer = self.get(api_version) if api_version else ApiError(404)
        if isinstance(answer, ApiError):
            return Answer.NO if answer.status == 404 else Answer.UNKNOWN
        kinds = {resource["kind"]: resource for resource in list_at(answer, "resources") if "/" not in resource["name"]}
        return entry_in(self.inventory.served.put(api_version, kinds)) or Answer.NO

    def find(self, api_version: str, kind: str, namespace: str, name: str) -> LookupResult:
        endpoint = self.endpoint(api_version, kind)
        # If this version is no longer served, the object may still exist under another version.
        if isinstance(endpoint, Answer) or not name:
            return LookupResult(Answer.UNKNOWN)
        answer = self.get(api_version, endpoint["name"], namespace if endpoint["namespaced"] else "", name)
        if isinstance(answer, ApiError):
            return LookupResult(Answer.NO if answer.status == 404 else Answer.UNKNOWN)
        if dig(answer, "metadata", "deletionTimestamp"):
            return LookupResult(Answer.NO)
        return LookupResult(Answer.YES, live_resource(answer))

    def find_in(self, release: Release, resource: Resource) -> LookupResult:
        """The live copy of one of the release's objects."""
        return self.find(resource.api_version, resource.kind, release.namespace_of(resource), resource.name)

    def find_for_requester(self, api_version: str, kind: str, namespace: str, name: str) -> LookupResult:
        """Find only what the requester may read. Anyone who may create a Secret can forge a release record."""
        may_read = self.may_read(api_version, kind, namespace, name)
        return self.find(api_version, kind, namespace, name) if may_read else LookupResult(Answer.UNKNOWN)

    def may_read(self, api_version: str, kind: str, namespace: str, name: str) -> bool:
        """Whether the requester may get the object or, with no name, list its kind."""
        if self.requester is None:
            return True
        if not self.user or isinstance(endpoint := self.endpoint(api_version, kind), Answer):
            return False
        if not endpoint["namespaced"]:
            # A request for one Namespace is authorized within that namespace.
            namespace = name if kind == "Namespace" else ""
        access = Access("get" if name else "list", group_of(api_version), endpoint["name"], namespace, name)
        return bool(self.may(self.user, access))

    def may(self, user: str, access: Access) -> bool | None:
        """Ask with a SubjectAccessReview. None if the request or an authorizer failed."""
        # First ask about all objects of the kind. That answer is cached, and saves most reviews.
        on_all = Access(access.verb, access.group, access.resource, access.namespace, url=access.url)
        return self._may(user, on_all) or self._may(user, access)

    def _may(self, user: str, access: Access) -> bool | None:
        if (user, access) not in self._permissions:
            subject = self._subject(user)
            allowed = self.inventory.permissions.get(key := (repr(subject), access))
            if allowed is None or (not allowed and not self.reuses_denials):
                allowed = self._review(subject | _attributes(access))
                if allowed is not None:
                    self.inventory.permissions.put(key, allowed)
            self._permissions[user, access] = allowed
        return self._permissions[user, access]

    def _subject(self, user: str) -> Body:
        if not self.requester or user != self.user:
            return {"user": user, "groups": groups_of(user)}
        details = {key: self.requester[key] for key in ("groups", "uid", "extra") if key in self.requester}
        return {"user": user} | details

    def _review(self, spec: Body) -> bool | None:
        answer = self._send(lambda api, seconds: api.post(_REVIEWS, {"spec": spec}, seconds))
        if isinstance(answer, ApiError):
            return None
        if dig(answer, "status", "allowed"):
            return True
        # RBAC reports a binding to a missing role in this field. Its denial is still reliable then.
        failure = text_at(answer, "status", "evaluationError")
        return False if not failure or failure.endswith(("not found", "not found]")) else None

    def _send(self, request: Callable[[Api, float], Body]) -> Body | ApiError:
        self.check_deadline()
        if self.inventory.is_interrupted:
            self.outage = self.outage or "the API server is down or restarting"
        if self.outage or not self.inventory.api:
            return ApiError(0, "it was not asked")
        try:
            return request(self.inventory.api, min(self.deadline - time.monotonic(), SECONDS))
        except ApiError as error:
            self.outage = str(error) if error.is_outage else ""
            # The error is cached, and its traceback would keep everything that the review has read in memory.
            error.__context__ = None
            return error.with_traceback(None)


def _attributes(access: Access) -> Body:
    if access.url:
        return {"nonResourceAttributes": {"verb": access.verb, "path": access.url}}
    resource, _, subresource = access.resource.partition("/")
    location = {"group": access.group, "namespace": access.namespace, "name": access.name}
    return {"resourceAttributes": {"verb": access.verb, "resource": resource, "subresource": subresource} | location}
