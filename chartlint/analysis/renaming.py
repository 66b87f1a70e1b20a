"""What changes the name of an object from one release to the next."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from chartlint.analysis.change import as_upgrade_of
from chartlint.analysis.templates import has_literal_name, is_named_by_content, is_renamed, time_in_name
from chartlint.analysis.version_inputs import all_at_once, unset_version_inputs, version_inputs
from chartlint.model.cluster import Answer
from chartlint.model.pointer import Pointer
from chartlint.model.release import Release, RenderOverrides
from chartlint.model.resource import Resource
from chartlint.model.unchecked import Unchecked, UncheckedKind


@dataclass(frozen=True)
class Renaming:
    resource: Resource
    when: str
    cause: Pointer | None = None
    at_every_upgrade: bool = False
    condition: str = ""

    @property
    def related(self) -> tuple[tuple[Pointer, str], ...]:
        return ((self.cause, "the name follows this"),) if self.cause else ()


def renamings(release: Release, resources: Iterable[Resource]) -> Iterator[Renaming | Unchecked]:
    suspects = []
    for resource in resources:
        if has_literal_name(release, resource):
            continue
        if is_named_by_content(release, resource):
            yield Renaming(resource, "with the content that it hashes")
        elif (has_time := time_in_name(release, resource)) is not Answer.NO:
            condition = "if the timestamp in its name comes from `now`" if has_time is Answer.UNKNOWN else ""
            yield Renaming(resource, "with the time", at_every_upgrade=True, condition=condition)
        else:
            suspects.append(resource)
    if suspects:
        yield from _by_variants(release, suspects)


def _by_variants(release: Release, suspects: list[Resource]) -> Iterator[Renaming | Unchecked]:
    inputs, live = [*version_inputs(release), *unset_version_inputs(release, suspects)], as_upgrade_of(release).live

    def render(overrides: RenderOverrides) -> Release | None:
        """The chart may reuse the name that it finds in the cluster."""
        return release.variant(replace(overrides, live=live))

    # One variant with everything changed clears nearly every chart.
    if variant := render(all_at_once(inputs)):
        suspects = _renamed(suspects, release, variant)
    if suspects and (again := render(RenderOverrides())):
        random = _renamed(suspects, release, again)
        suspects = [suspect for suspect in suspects if suspect not in random]
        yield from (Renaming(resource, "at every render", at_every_upgrade=True) for resource in random)
    for version_input in inputs:
        if not suspects:
            break
        if variant := next(filter(None, map(render, version_input.override_sets)), None):
            renamed = _renamed(suspects, release, variant)
            suspects = [suspect for suspect in suspects if suspect not in renamed]
            yield from (
                Renaming(resource, f"with {version_input.name}", version_input.at, version_input.at_every_upgrade)
                for resource in renamed
            )
        else:
            reason = f"it does not render with {version_input.name} changed, so whether a name moves with it is unknown"
            yield Unchecked(release.label, reason, kind=UncheckedKind.UNSUPPORTED)


def _renamed(suspects: list[Resource], release: Release, variant: Release) -> list[Resource]:
    return [resource for resource in suspects if is_renamed(resource, release, variant)]
