"""The files that a repository's tests read."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from chartlint.kustomize.tree import directory_of, join, lies_in
from chartlint.model.data import leaves
from chartlint.workspace.deployed.listing import Listing, is_source, is_test_code, parents_of, paths_in
from chartlint.workspace.deployed.status import DeploymentStatus, input_of_a_test

_KYVERNO = "cli.kyverno.io"
# For each test runner's API group, the fields that name files which exist for the test alone.
_INPUT_FIELDS = {
    "chainsaw.kyverno.io": {"assert", "error", "patch"},
    "kuttl.dev": {"assert", "error", "testDirs"},
    "test.gatekeeper.sh": {"object", "inventory", "constraint"},
    _KYVERNO: {"resources", "targetResources", "patchedResource", "patchedResources", "generatedResource"},
}
# With these a test is a whole directory. Other runners' objects lie beside the policy that they test.
_DIRECTORY_KINDS = {("chainsaw.kyverno.io", "Test"), ("kuttl.dev", "TestStep"), ("kuttl.dev", "TestAssert")}
_NUMBERED_STEP = re.compile(r"\d+-assert\b.*\.ya?ml")  # kuttl needs no object of its own
_KYVERNO_TEST = "kyverno-test.yaml"  # its older form has no apiVersion
# Any other file that a test takes from outside its directory may be a real manifest that it tries out.
_SHARED_ASSERTION = re.compile(r"""\b(?:assert|error):\s+(?:- |file: )["']?(\.\./[\w./-]+)""")


@dataclass(eq=False)
class TestInputs:
    listing: Listing
    _named_by_runners: dict[str, set[str]] = field(default_factory=dict)  # by the directory of the runner's object
    _named_by_code: dict[str, set[str]] = field(default_factory=dict)

    def of_runners(self, file: str) -> Iterator[DeploymentStatus]:
        for directory in parents_of(file):
            if directory not in self._named_by_runners:
                runners = self._runners.get(directory, ())
                self._named_by_runners[directory] = {path for runner in runners for path in self._inputs_of(runner)}
            inputs = self._named_by_runners[directory]
            yield from (input_of_a_test(path) for path in (file, *parents_of(file)) if path in inputs and path != ".")
        if file in self._shared_assertions:
            yield input_of_a_test(file)

    def of_code(self, path: str) -> Iterator[DeploymentStatus]:
        """Paths that test code names below its own directory. Code at the root is skipped: it may name the product."""
        for directory in parents_of(path):
            if directory == "." or not any(lies_in(path, named) for named in self._mentions_in(directory)):
                continue
            has_source = any(map(is_source, self.listing.names_in(directory)))
            if directory_of(path) == directory and not has_source:
                continue  # it is what that code tests
            is_program = self.listing.is_program
            yield input_of_a_test(directory) if is_program else DeploymentStatus("only a test names it", directory)

    def _mentions_in(self, directory: str) -> set[str]:
        if directory not in self._named_by_code:
            files = (join(directory, name) for name in self.listing.names_in(directory) if is_test_code(name))
            text = "\n".join(map(self.listing.text, files))
            paths = paths_in(text, (directory, "."), self.listing)
            self._named_by_code[directory] = {path for path in paths if path.startswith(f"{directory}/")}
        return self._named_by_code[directory]

    def _inputs_of(self, file: str) -> Iterator[str]:
        directory, name = directory_of(file), posixpath.basename(file)
        if _NUMBERED_STEP.fullmatch(name):
            yield from (file, directory)
            return
        for runner in self.listing.objects(file):
            group = _KYVERNO if name == _KYVERNO_TEST else runner.group
            if group not in _INPUT_FIELDS:
                continue
            yield from (file, directory) if (group, runner.kind) in _DIRECTORY_KINDS else (file,)
            for keys, value in leaves(runner.body):
                if isinstance(value, str) and _INPUT_FIELDS[group].intersection(keys[-2:]):
                    yield join(directory, value)

    @cached_property
    def _runners(self) -> dict[str, list[str]]:
        """The files that may hold a runner's object, by directory."""
        runners: dict[str, list[str]] = {}
        for file in self.listing.yaml_files:
            name, text = posixpath.basename(file), self.listing.text(file)
            is_named_so = name == _KYVERNO_TEST or _NUMBERED_STEP.fullmatch(name)
            if is_named_so or any(f"{group}/v" in text for group in _INPUT_FIELDS):
                runners.setdefault(directory_of(file), []).append(file)
        return runners

    @cached_property
    def _shared_assertions(self) -> set[str]:
        return {
            join(directory, path)
            for directory, files in self._runners.items()
            for file in files
            for path in _SHARED_ASSERTION.findall(self.listing.text(file))
        }

    @cached_property
    def directories(self) -> set[str]:
        """The directories that hold a test, at any depth."""
        directories = {*map(directory_of, self.listing.test_code), *self._runners}
        return directories.union(*map(parents_of, directories))
