"""Whether a change touches what a release is rendered from. This renders nothing."""

from typing import Any

from chartlint.diff.state import State
from chartlint.model.data import dig, map_at
from chartlint.model.unknown import unknowns_in
from chartlint.workspace.base.history import BaseRevision
from chartlint.workspace.input import Input
from chartlint.workspace.loaders.chart.standalone import StandaloneChart
from chartlint.workspace.loaders.declared.release import DeclaredRelease
from chartlint.workspace.loaders.objects import BuiltObject, DerivedObject, SourceObject


def has_changed(old: Input, new: Input, base: BaseRevision) -> bool:
    """A fingerprint does not cover the files of a chart that cannot be loaded, so those are compared too."""
    if isinstance(old, StandaloneChart) and isinstance(new, StandaloneChart):
        if (fingerprint := new.fingerprint()) != old.fingerprint():
            return True
        values = [source.file for source in new.install.values]
        values += [f"{new.subject}/{name}" for name in new.values.files]
        paths = [*values, *new.deployments.scan_root.listing.with_dependencies(new.subject)]
        return not fingerprint and any(map(base.differs, paths))
    assert isinstance(old, DeclaredRelease) and isinstance(new, DeclaredRelease)
    if [state_of(obj).body for obj in old.inputs] != [state_of(obj).body for obj in new.inputs]:
        return True
    if (old.subject, old.chart.local_path, old.patches) != (new.subject, new.chart.local_path, new.patches):
        return True
    if any(map(base.differs, [*new.chart_directories, *old.values_files, *new.values_files])):
        return True
    if not (new.chart.local_path or new.tools.settings.mirrors):
        return False  # so an untouched chart is not even downloaded
    return old.fingerprint() != new.fingerprint()


def unknown_inputs(item: Input) -> list[Any]:
    """The ciphertexts and the variables, as they are written, from which a declared release gets values."""
    if not isinstance(item, DeclaredRelease):
        return []
    return [(path, dig(_written(obj), *path)) for obj in item.inputs for path in unknowns_in(obj.resource.body)]


def state_of(obj: SourceObject) -> State:
    return State(obj.resource, _written(obj))


def _written(obj: SourceObject) -> dict[str, Any]:
    if isinstance(obj, BuiltObject):
        return obj.output.body
    if isinstance(obj, DerivedObject):
        return obj.resource.body
    return {} if obj.anchor else map_at(obj.fragment.value, *obj.resource.origin.prefix)
