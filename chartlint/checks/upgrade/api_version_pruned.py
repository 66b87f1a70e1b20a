"""An object changes its `apiVersion`, which makes Helm 4.0.0 to 4.1.0 delete it."""

from collections.abc import Iterator
from dataclasses import replace

from chartlint.analysis.change import Change, change_rule
from chartlint.analysis.resource_policy import is_kept
from chartlint.deployers import deployer_of
from chartlint.deployers.features import helm_has
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.rule import Problem, Trait


@change_rule("upgrade/api-version-pruned", traits=Trait.FIXED_OUTSIDE_CHART | Trait.HELM_MINOR)
def check(change: Change) -> Iterator[Problem]:
    helm = change.cluster.target.helm
    # No deployer embeds a Helm version with this bug.
    if deployer_of(change.new).embeds_helm or (helm and not helm_has("prunes-new-api-version", helm)):
        return
    # A version such as 4.1 may mean a later patch, which has the fix.
    is_certain = helm is not None and helm_has("prunes-new-api-version", replace(helm, patch=helm.patch + 1))
    deployer = f"Helm {helm}" if is_certain else "Helm"
    for _, old, new in change.patched():
        if old.api_version != new.api_version and not is_kept(old):
            yield Problem(
                Level.ERROR,
                f"{new} moves from {old.api_version} to {new.api_version}, so {deployer} deletes it in the upgrade",
                Field(new, ("apiVersion",)),
                "Helm treats it as another object, and prunes the old one",
                related=((Field(old, ("apiVersion",)), "as it was deployed"),),
                help="deploy with Helm 3, or 4.1.1 or later, and pass that version with --helm-version",
                conditions=() if is_certain else ("on Helm 4.0.0 to 4.1.0",),
            )
