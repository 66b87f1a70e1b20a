"""Changes to a CRD that an upgrade does not apply, or cannot."""

from chartlint.analysis.crds.definitions import Definition, definitions_in
from chartlint.model.release import Release


def by_name(release: Release) -> dict[str, Definition]:
    return {definition.resource.name: definition for definition in definitions_in(release.resources, release)}
