"""Top-level files: the kustomizations that no other includes, and the manifests that no kustomization lists.

Only something outside the repository can apply them.
"""

from collections.abc import Callable, Collection
from dataclasses import replace

from chartlint.documents.fragment import fragments_of
from chartlint.flux.references import KUSTOMIZE_GROUP
from chartlint.kustomize.tree import KUSTOMIZATION_NAMES, directory_of
from chartlint.model.data import dig, text_at
from chartlint.model.errors import ChartlintError
from chartlint.model.release import BuildErrorKind
from chartlint.model.unchecked import CheckFailedError, Unchecked, UncheckedKind
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.flux.builds import Builds
from chartlint.workspace.loaders.flux.entry_points import files_read_by
from chartlint.workspace.loaders.flux.post_build import decrypted, without_variables
from chartlint.workspace.loaders.manifests import ManifestFile
from chartlint.workspace.loaders.objects import LooseObject, ManifestSet, try_build


def top_level_files(files: Files, accepts: Callable[[str], bool], reached: Collection[str] = ()) -> dict[str, set[str]]:
    """Each accepted top-level file that is not among `reached`, with all the files that it reads.

    A kustomization that is not accepted, such as a test's overlay, does not hide what it includes.
    """
    reads = {
        file: files_read_by(files.tree, directory_of(file), None) if _is_kustomization_file(file, files) else {file}
        for file in files.manifests
        if file not in reached
    }
    while True:
        included = {read for file in reads for read in reads[file] if read != file}
        tops = [file for file in reads if file not in included and not _is_component(file, files)]
        rejected = [file for file in tops if not accepts(file)]
        if not rejected:
            return {file: reads[file] for file in tops}
        for file in rejected:
            del reads[file]


def build_flux_files(reads_by_file: dict[str, set[str]], builds: Builds) -> dict[str, ManifestSet]:
    """Builds the top-level files that may hold a Flux Kustomization."""
    return {
        file: build_top_level(file, builds)
        for file, reads in reads_by_file.items()
        if any(KUSTOMIZE_GROUP in builds.files.source(read).text for read in reads)
    }


def build_top_level(file: str, builds: Builds) -> ManifestSet:
    files = builds.files
    if not _is_kustomization_file(file, files):
        return try_build(files.shown(file), read_loose, file, files)
    if files.use_flux:
        return try_build(files.shown(file), builds.plain, files.tree, directory_of(file))
    return try_build(files.shown(file), _outside_flux, file, builds)


def _is_kustomization_file(file: str, files: Files) -> bool:
    """A Flux Kustomization is sometimes saved under the same name."""
    if file.rpartition("/")[2] not in KUSTOMIZATION_NAMES or files.tree.kustomization_in(directory_of(file)) != file:
        return False
    return not any("fluxcd.io/" in text_at(document.value, "apiVersion") for document in files.source(file).documents)


def _is_component(file: str, files: Files) -> bool:
    documents = files.source(file).documents if _is_kustomization_file(file, files) else ()
    return any(dig(document.value, "kind") == "Component" for document in documents)


def _outside_flux(file: str, builds: Builds) -> ManifestSet:
    """Without Flux, a failed build is not a finding: the real build may use plugins, or run after a script."""
    files = builds.files
    try:
        manifest_set = builds.plain(files.tree, directory_of(file))
    except ChartlintError as error:
        failure = error if isinstance(error, CheckFailedError) else CheckFailedError(str(error))
        subject = files.shown(file)
        return ManifestSet(subject, unchecked=(failure.unchecked(subject),), files=frozenset([file]))
    unchecked = [
        Unchecked(str(error.sites[0]), error.message, kind=UncheckedKind.UNSUPPORTED)
        for error in manifest_set.errors
        if error.kind is BuildErrorKind.BUILD
    ]
    # No finding says why it does not build.
    unchecked += [
        replace(entry, kind=UncheckedKind.UNSUPPORTED) if entry.kind is UncheckedKind.INVALID else entry
        for entry in manifest_set.unchecked
    ]
    errors = tuple(error for error in manifest_set.errors if error.kind is not BuildErrorKind.BUILD)
    return replace(manifest_set, errors=errors, unchecked=tuple(unchecked))


def read_loose(file: str, files: Files) -> ManifestSet:
    built = ManifestFile(files.shown(file), files.root / file, files.root, named=file in files.selected).build()
    fragments = fragments_of(files.source(file)) if built.release.resources else []
    objects = []
    for written in built.release.resources:
        body, origin = decrypted(without_variables(written.body)), replace(written.origin, file=file)
        objects.append(LooseObject(replace(written, body=body, origin=origin), file, fragments[origin.document]))
    return ManifestSet(files.shown(file), tuple(objects), built.release.errors, built.unchecked, frozenset([file]))
