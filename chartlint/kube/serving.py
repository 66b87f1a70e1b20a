"""Whether an API is served, as far as the fact tables can tell without a cluster."""

from chartlint.kube import apis
from chartlint.kube.apis import Availability, BuiltinApi
from chartlint.model.cluster import Answer
from chartlint.model.resource import group_of


def is_third_party(api_version: str) -> bool:
    """A CRD's group must hold a dot, so `core/v1` or `app/v1` can only be a misspelt built-in one."""
    group = group_of(api_version)
    return "." in group and not apis.is_builtin_group(group)


def served_by_default(api_version: str, kind: str, minor: int) -> Answer:
    """For a cluster of which only the version is known. With no kind: anything at that version."""
    answers = {_answer(api, minor) for api in apis.of_api_version(api_version) if kind in ("", api.kind)}
    if Answer.YES in answers:
        return Answer.YES
    may_be_new = minor > apis.newest_minor() and apis.is_builtin_group(group_of(api_version)) and not answers
    return Answer.UNKNOWN if Answer.UNKNOWN in answers or may_be_new or is_third_party(api_version) else Answer.NO


def is_unserved(api_version: str, kind: str, minor: int) -> bool:
    return served_by_default(api_version, kind, minor) is not Answer.YES


def _answer(api: BuiltinApi, minor: int) -> Answer:
    match api.availability(minor):
        case Availability.SERVED:
            return Answer.YES
        case Availability.OFF_BY_DEFAULT:
            return Answer.UNKNOWN
        case Availability.REMOVED if api.availability(apis.newest_minor()) is not Availability.REMOVED:
            return Answer.UNKNOWN  # only announced, and such dates have moved
        case _:
            return Answer.NO
