"""Flux cannot substitute the variables of an object."""

import re
from collections.abc import Iterator

from chartlint.analysis.build_errors import build_problems
from chartlint.analysis.flux.references import named_by
from chartlint.flux.references import is_kustomization
from chartlint.flux.variables import entries_of, variable_holders
from chartlint.model.cluster import Cluster
from chartlint.model.data import map_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import BuildErrorKind, Release
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import FILES_ONLY, Problem, rule

_VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@rule("release/bad-substitution", modes=FILES_ONLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    help = "write $${…} to keep it as text"
    yield from build_problems(release, BuildErrorKind.BAD_SUBSTITUTION, Level.ERROR, "post build failed", help)
    for kustomization in filter(is_kustomization, release.resources):
        for name, at in _variable_names(kustomization, cluster):
            if not _VARIABLE_NAME.fullmatch(name):
                message = f"{title_of(kustomization)} fails: {name} is not a valid variable name"
                help = "use only letters, digits and underscores"
                outcome, key = f"'{name}' var name is invalid", f"{title_of(kustomization)} {name}"
                yield Problem(Level.ERROR, message, at, outcome=outcome, help=help, key=key)


def _variable_names(kustomization: Resource, cluster: Cluster) -> Iterator[tuple[str, Field]]:
    inline = ("spec", "postBuild", "substitute")
    yield from ((name, Field(kustomization, (*inline, name))) for name in map_at(kustomization.body, *inline))
    for reference in variable_holders(kustomization):
        for holder in named_by(reference, cluster):
            yield from ((name, Field(kustomization, (*reference.path, "name"))) for name in entries_of(holder))
