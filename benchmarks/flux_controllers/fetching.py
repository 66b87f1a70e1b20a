"""Asks Flux's controllers for the chart of each set-up in tests/support/fetching.py, and compares their errors.

    python -m benchmarks.flux_controllers.fetching PROGRAMS

The tests hold chartlint to the same table.
"""

import json
import sys
from pathlib import Path

from benchmarks.flux_controllers.cluster import flux_cluster
from tests.support.chart_servers import Server
from tests.support.fetching import SET_UPS, Publisher


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    publisher = Publisher()
    with Server(publisher.answer) as server, flux_cluster(Path(sys.argv[1]), {}) as cluster:
        objects = [body for set_up in SET_UPS for body in publisher.publish(set_up, server.authority)]
        manifests = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        cluster.plane.kubectl("apply", "--filename=-", stdin=manifests).check_returncode()
        failures = cluster.failures()
    agreeing = 0
    for set_up in SET_UPS:
        names = (f"/{set_up.name}", f"/default-{set_up.name}")
        errors = "; ".join(message for title, message in failures.items() if title.endswith(names))
        if bool(errors) == bool(set_up.error) and set_up.error in errors:
            agreeing += 1
        else:
            print(f"{set_up.name}: expected {set_up.error or 'ready'}, and got {errors or 'ready'}")
    print(f"{agreeing} of {len(SET_UPS)} set-ups are as the table says")
    sys.exit(agreeing < len(SET_UPS))


if __name__ == "__main__":
    main()
