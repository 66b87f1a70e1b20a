"""A chart that installs with these values, and whose own `fail` or `required` stops the upgrade."""

from collections.abc import Iterator

from chartlint.analysis.change import Change, as_upgrade_of, on_change
from chartlint.deployers import deployer_of
from chartlint.model.finding import Level
from chartlint.model.release import Requirement
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, Trait, rule


@rule("upgrade/chart-refuses", needs={Requirement.PREVIOUS}, modes=FILES_AND_CLUSTER, traits=Trait.FIXED_OUTSIDE_CHART)
@on_change
def check(change: Change) -> Iterator[Problem]:
    new = change.new
    texts = (*new.helpers().values(), *(new.template(file) for file in new.files if file.startswith("templates/")))
    may_differ = new.lookups or any("IsUpgrade" in text or "IsInstall" in text for text in texts)
    if not may_differ or not (fault := new.rejection(as_upgrade_of(change.old))):
        return
    # A lone chart may be given more values, and a lookup may find more than the release's own objects.
    is_certain = deployer_of(new).declaration and not new.lookups
    yield Problem(
        Level.ERROR if is_certain else Level.WARNING,
        "the chart installs with these values, but refuses to upgrade"
        + ("" if is_certain else " unless other values or other objects in the cluster satisfy it"),
        fault.sites[0],
        "stops an upgrade",
        related=tuple((site, "called from here") for site in fault.sites[1:]),
        outcome=fault.message,
        help="give the values that it asks for; for a generated password, that is the one in the live Secret",
        key=fault.message,
    )
