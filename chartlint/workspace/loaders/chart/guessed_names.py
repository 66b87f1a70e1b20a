"""chartlint guesses the release name and namespace if the user gives none. No finding may depend on the guess."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from chartlint.helm.request import RELEASE_NAME, RenderRequest
from chartlint.kube.rbac.bindings import account_of
from chartlint.model.cluster import Cluster, Scope
from chartlint.model.data import dig, leaves
from chartlint.model.pointer import Field, Pointer
from chartlint.model.release import Release, Requirement
from chartlint.model.rule import Trait, with_condition
from chartlint.snapshot.file import read
from chartlint.workspace.input import Found, Recheck
from chartlint.workspace.loaders.rendering import OtherRender, RenderAttempt

# These names are short, so that they do not make an object's name too long.
_OTHER_NAME, _OTHER_NAMESPACE = "r1", "ns"
_MAX_TRIED = 3
_MAX_DEPLOYED = 10
_REFERRED_KINDS = ("ServiceAccount", "Role", "Secret", "ConfigMap", "PersistentVolumeClaim")


@dataclass(frozen=True)
class GuessedNames:
    guesses_name: bool
    guesses_namespace: bool
    installer: str
    cluster: Cluster
    is_deployed: Callable[[], bool]

    def render(self, first: RenderAttempt) -> RenderAttempt:
        """Retries with other names if the chart rejects the guessed ones."""
        for request in islice(self._names_to_try(first), 2 * _MAX_TRIED):
            attempt = first.retry(request)
            if attempt and (attempt.render.rendered or not any(self._names_to_try(attempt))):
                return attempt
        return first

    def confirm(
        self, release: Release, found: list[Found], recheck: Recheck, render_as: Callable[[str, str], Release | None]
    ) -> list[Found]:
        """Keeps the problems that also occur with other names. `render_as` takes a release name and a namespace."""
        if not (found and release.rendered and (self.guesses_name or self.guesses_namespace)):
            return found
        name = _OTHER_NAME if self.guesses_name else release.name
        for namespace in self._other_namespaces(release):
            if found and (other := render_as(name, namespace)):
                found = list(_also_in(OtherRender(other, recheck), found, release))
        for name, namespace in self._deployed_as(release):
            if found and (other := render_as(name, namespace)):
                found = list(_also_in(OtherRender(other, recheck), found, release))
        for namespace in self._namespaces_named_in(release):
            if found and (other := render_as(release.name, namespace)):
                found = list(self._if_meant_for(OtherRender(other, recheck), found))
        return found

    def _deployed_as(self, release: Release) -> list[tuple[str, str]]:
        """The names and namespaces of the chart's releases in the cluster. The user may mean any of them."""
        path = self.cluster.target.snapshot
        return [
            (stored.name, stored.namespace)
            for stored in (read(*path).snapshot.releases if path else ())
            if stored.chart == release.metadata.get("name") and RELEASE_NAME.fullmatch(stored.name)
            if self.guesses_name or stored.name == release.name
            if self.guesses_namespace or stored.namespace == release.namespace
        ][:_MAX_DEPLOYED]

    def _if_meant_for(self, there: OtherRender, found: list[Found]) -> Iterator[Found]:
        """A chart with a hard-coded namespace may be meant only for that namespace."""
        for rule, problem in found:
            if there.same_as(rule, problem):
                yield rule, problem
            elif Requirement.PREVIOUS in rule.needs:  # hard-coding the namespace moves releases in all other namespaces
                yield rule, with_condition(problem, f"unless the release is in the namespace {there.release.namespace}")
            elif Trait.LITERAL_NAMESPACE in rule.traits and not self.is_deployed():
                yield rule, problem

    def _names_to_try(self, attempt: RenderAttempt) -> Iterator[RenderRequest]:
        """For a failure that reads a guessed name: another name, and those that the chart compares it with."""
        request, render = attempt.request, attempt.render
        if not render.failure or not (self.guesses_name or self.guesses_namespace):
            return
        influence = attempt.causes.influence(attempt.causes.of_failure(render.failure))
        compared = [*influence.literals, *(dig(render.values, *read.path) for read in influence.reads)]
        valid = [text for text in compared if isinstance(text, str) and RELEASE_NAME.fullmatch(text)]
        if self.guesses_namespace and influence.names("Release.Namespace"):
            namespaces = [text for text in (_OTHER_NAMESPACE, *valid) if text != request.namespace]
            yield from (replace(request, namespace=namespace) for namespace in namespaces[:_MAX_TRIED])
        if self.guesses_name and influence.names("Release.Name"):
            names = [text for text in (_OTHER_NAME, *valid) if text != request.name]
            yield from (replace(request, name=name) for name in names[:_MAX_TRIED])

    def _other_namespaces(self, release: Release) -> Iterator[str]:
        """Namespaces to try: an arbitrary one, the installer's, and those that have an object the chart refers to."""
        if not self.guesses_namespace:
            yield release.namespace
            return
        yield _OTHER_NAMESPACE
        likely = [account[0]] if (account := account_of(self.installer)) else []
        texts = {text for resource in release.resources for _, text in leaves(resource.body)}
        existing = (resource for kind in _REFERRED_KINDS for resource in self.cluster.list(kind, scope=Scope.GIVEN))
        named = [resource for resource in existing if resource.name in texts]
        copies = Counter(map(str, named))  # what is in every namespace tells nothing
        likely += (resource.namespace for resource in sorted(named, key=lambda resource: copies[str(resource)]))
        yield from _some_others(likely, release)

    def _namespaces_named_in(self, release: Release) -> list[str]:
        named = [resource.namespace for resource in release.resources]
        return _some_others(named, release) if self.guesses_namespace else []


def _some_others(namespaces: list[str], release: Release) -> list[str]:
    valid = (name for name in dict.fromkeys(namespaces) if name != release.namespace and RELEASE_NAME.fullmatch(name))
    return list(islice(valid, _MAX_TRIED))


def _also_in(other: OtherRender, found: list[Found], release: Release) -> Iterator[Found]:
    condition = f"if the release is named {release.name} and in the namespace {release.namespace}"
    for rule, problem in found:
        if same := other.same_as(rule, problem):
            if Trait.MISSING_OBJECT in rule.traits:  # an object with a third name may exist
                same = [there for there in same if _value_at(there.at) == _value_at(problem.at)]
            yield rule, with_condition(problem, "" if any(there.is_certain for there in same) else condition)


def _value_at(pointer: Pointer) -> object:
    return dig(pointer.resource.body, *pointer.path) if isinstance(pointer, Field) else None
