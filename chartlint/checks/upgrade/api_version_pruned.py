"""An object changes its `apiVersion`, which makes Helm 4.0.0 to 4.1.0 delete it."""

from collections.abc import Iterator
from dataclasses import replace

from chartlint.analysis.change import Change, on_change
from chartlint.analysis.resource_policy import is_kept
from chartlint.deployers import deployer_of
from chartlint.deployers.features import helm_has
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Requirement
from chartlint.model.rule import Problem, Trait, rule


@rule("upgrade/api-version-pruned", needs={Requirement.PREVIOUS}, traits=Trait.FIXED_OUTSIDE_CHART | Trait.HELM_MINOR)
@on_change
def check(change: Change) -> Iterator[Problem]:
    helm = change.cluster.target.helm
    # No deployer embeds one of these Helms.
    if deployer_of(change.new).embeds_helm or (helm and not helm_has("prunes-new-api-version", helm)):
        return
    # A version such as 4.1 may stand for a later patch.
    is_certain = helm is not None and helm_has("prunes-new-api-version", replace(helm, patch=helm.patch + 1))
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
