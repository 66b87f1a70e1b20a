"""A chart that installs with these values, and whose own `fail` or `required` stops the upgrade."""

from collections.abc import Iterator

from chartlint.analysis.change import Change, as_upgrade_of, change_rule
from chartlint.deployers import deployer_of
from chartlint.model.finding import Level
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, Trait
from chartlint.template.syntax import parse


@change_rule("upgrade/chart-refuses", modes=FILES_AND_CLUSTER, traits=Trait.FIXED_OUTSIDE_CHART)
def check(change: Change) -> Iterator[Problem]:
    new = change.new
    texts = (*new.helpers().values(), *(new.template(file) for file in new.files if file.startswith("templates/")))
    actions = (action for text in texts for action in parse(text).actions)
    may_differ = new.lookups or any(action.reads("IsUpgrade", "IsInstall") for action in actions)
    if not may_differ or not (error := new.rejection(as_upgrade_of(change.old))):
        return
    # A standalone chart may be given more values, and a lookup may find more than the release's own objects.
    is_certain = deployer_of(new).declaration and not new.lookups
    yield Problem(
        Level.ERROR,
        "the chart installs with these values, but rejects an upgrade",
        error.sites[0],
        "stops an upgrade",
        related=tuple((site, "called from here") for site in error.sites[1:]),
        outcome=error.message,
        help="set the values that it requires; for a generated password, use the one in the live Secret",
        key=error.message,
        conditions=() if is_certain else ("unless other values or other objects in the cluster satisfy it",),
    )
