"""An object changes its `apiVersion`, which makes Helm 4.0.0 to 4.1.0 delete it."""

from collections.abc import Iterator

from chartlint.analysis.change import Change, on_change
from chartlint.analysis.resource_policy import is_kept
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Requirement
from chartlint.model.rule import Problem, rule
from chartlint.model.semver import Version


@rule("upgrade/api-version-pruned", needs={Requirement.PREVIOUS}, fixed_outside_chart=True)
@on_change
def check(change: Change) -> Iterator[Problem]:
    helm = change.cluster.target.helm
    # No Flux holds one of these Helms.
    if change.new.helm_release or (helm and not Version(4) <= helm <= Version(4, 1)):
        return
    is_certain = helm is not None and helm < Version(4, 1)  # 4.1 may stand for any of its patches
    for _, old, new in change.patched():
        if old.api_version != new.api_version and not is_kept(old):
            which = f"Helm {helm} deletes" if is_certain else "Helm 4.0.0 to 4.1.0 delete"
            yield Problem(
                Level.ERROR if is_certain else Level.WARNING,
                f"{new} moves from {old.api_version} to {new.api_version}, and {which} it in that upgrade",
                Field(new, ("apiVersion",)),
                "taken for another object, so the old one is pruned",
                related=((Field(old, ("apiVersion",)), "as it was deployed"),),
                help="deploy with Helm 3, or 4.1.1 or later, and say so with --helm-version",
            )
