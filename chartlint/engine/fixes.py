"""Finds the source location of each edit of a fix."""

from collections.abc import Sequence

from chartlint.model.data import KeyPath, has
from chartlint.model.fix import Fix, Insert, ResolvedEdit, ResolvedFix
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import Field


def anchors_of(fix: Fix | None) -> list[Field | Location]:
    """For each edit, its own field; for a field that is not there yet, the anchor before it."""
    anchors: list[Field | Location] = []
    for edit in fix.edits if fix else ():
        assert fix
        path = edit.path[:-1] if isinstance(edit, Insert) else edit.path
        if isinstance(fix.at, Field) and has(fix.at.resource.body, path):
            anchors.append(Field(fix.at.resource, path))
        else:
            anchors.append(anchors[-1] if anchors else fix.at)
    return anchors


def resolved_fix_of(fix: Fix | None, traces: Sequence[Trace]) -> ResolvedFix | None:
    """None unless every edit falls in a file of the work tree."""
    if not fix or not traces or any(trace.is_remote or trace.location.revision for trace in traces):
        return None
    paths: list[KeyPath] = [anchor.path if isinstance(anchor, Field) else () for anchor in anchors_of(fix)]
    steps = tuple(map(ResolvedEdit, fix.edits, paths, (trace.location for trace in traces)))
    if not isinstance(fix.at, Field):
        return ResolvedFix(fix.title, steps, reaches_further=fix.reaches_further)
    resource = fix.at.resource
    return ResolvedFix(fix.title, steps, resource.api_version, resource.kind, resource.name, fix.reaches_further)
