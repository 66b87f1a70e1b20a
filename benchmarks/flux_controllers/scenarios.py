"""Deploys the change of tests/support/flux_scenarios.py with Flux's controllers, and holds them to that table.

    python -m benchmarks.flux_controllers.scenarios PROGRAMS

The tests hold chartlint to the same table.
"""

import re
import sys
from pathlib import Path

from benchmarks.flux_controllers.deploy import deploy
from tests.support.flux_scenarios import SCENARIOS, revisions


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    outcome, agreeing = deploy(Path(sys.argv[1]), revisions()), 0
    for title, message in outcome.base_failures.items():
        print(f"the base does not deploy: {title}: {message}")
    if root := outcome.failures.get("Kustomization flux-system/flux-system"):
        sys.exit(f"the change is not applied: {root}")
    for scenario in SCENARIOS:
        is_own = re.compile(rf"[ /.]{scenario.name}\b").search
        errors = "; ".join(f"… {message}" for title, message in outcome.failures.items() if is_own(title))
        deleted = "".join(title.partition(" ")[0] for title in outcome.deleted if is_own(title))
        # What is applied after a deletion may fail because of it.
        fails_as_told = scenario.error in errors and (bool(errors) == bool(scenario.error) or deleted)
        if fails_as_told and (deleted == scenario.deletes or (scenario.is_a_race and not deleted)):
            agreeing += 1
        else:
            print(f"{scenario.name}: {errors or 'ready'}, and it deletes {deleted or 'nothing'}")
    print(f"{agreeing} of {len(SCENARIOS)} scenarios are as the table says")
    sys.exit(agreeing < len(SCENARIOS) or bool(outcome.base_failures))


if __name__ == "__main__":
    main()
