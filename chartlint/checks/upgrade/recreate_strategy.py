"""A Deployment with the default strategy switches to `Recreate`, which server-side apply cannot do."""

from collections.abc import Iterator

from chartlint.analysis.change import Change, change_rule
from chartlint.analysis.change_conditions import condition_about
from chartlint.deployers import deployer_of, may_upgrade_server_side
from chartlint.model.cluster import Answer
from chartlint.model.data import map_at, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.rule import Problem, Trait, with_condition

_STRATEGY = ("spec", "strategy")


@change_rule("upgrade/recreate-strategy", helm_only=False, traits=Trait.FAILS_APPLY)
def check(change: Change) -> Iterator[Problem]:
    for key, old, new in change.patched():
        server_side = deployer_of(change.new).is_server_side(new)
        if server_side is Answer.NO or not (server_side or may_upgrade_server_side(change.new, change.cluster)):
            continue
        condition = "under server-side apply" if server_side else "if Helm 4 installed the release"
        then = map_at(old.body, *_STRATEGY)
        # The server defaulted a `rollingUpdate` block that no manager owns, so server-side apply never removes it.
        was_defaulted = then.get("type") in (None, "", "RollingUpdate") and not then.get("rollingUpdate")
        is_rejected = key[:2] == ("apps", "Deployment") and not change.recreates(old, new)
        if is_rejected and was_defaulted and text_at(new.body, *_STRATEGY, "type") == "Recreate":
            problem = Problem(
                Level.ERROR,
                f"{new} switches to the Recreate strategy, which the API server rejects",
                Field(new, (*_STRATEGY, "type")),
                "the live object keeps its default rollingUpdate",
                related=((Field(old, _STRATEGY if then else ("kind",)), "it had the default strategy"),),
                outcome="spec.strategy.rollingUpdate: Forbidden",
                help="first deploy a `rollingUpdate` block with maxSurge and maxUnavailable, then switch",
                conditions=() if server_side is Answer.YES else (condition,),
            )
            yield with_condition(problem, condition_about(change, old))
