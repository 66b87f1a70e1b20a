"""Changes to a HelmRelease after which Flux uninstalls its release."""

from chartlint.analysis.resource_policy import ANNOTATION, loss_with, survives_uninstall
from chartlint.model.pointer import Field, Pointer
from chartlint.model.release import Release
from chartlint.model.resource import Resource

_MOST_NAMED = 3
KEEP_FIRST = f"first release `{ANNOTATION}: keep` on what must stay"


def lost_of(release: Release) -> list[Resource]:
    return [resource for resource in release.resources if loss_with(resource) and not survives_uninstall(resource)]


def which_deletes(lost: list[Resource], release: Release) -> str:
    if not release.rendered:
        return ", which deletes any claim, CRD or Namespace that the chart does not keep"
    if len(lost) == 1:
        return f", which deletes {lost[0]} with {loss_with(lost[0])}"
    more = f" and {len(lost) - _MOST_NAMED} more" if len(lost) > _MOST_NAMED else ""
    return f", which deletes {', '.join(map(str, lost[:_MOST_NAMED]))}{more} with all that they hold" if lost else ""


def deletions(lost: list[Resource]) -> tuple[tuple[Pointer, str], ...]:
    return tuple((Field(resource), "it was deployed without keep") for resource in lost[:_MOST_NAMED])
