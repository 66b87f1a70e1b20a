"""The files that a repository's tests read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from chartlint.kustomize.tree import folder_of, join, lies_in
from chartlint.model.data import leaves
from chartlint.workspace.deployed.listing import Listing, is_source, is_test_code, parents_of
from chartlint.workspace.deployed.mentions import paths_in
from chartlint.workspace.deployed.verdict import Verdict, input_of_a_test

# For each test runner's API group, the fields that name files which exist for the test alone.
_INPUT_FIELDS = {
    "chainsaw.kyverno.io": {"assert", "error", "patch"},
    "kuttl.dev": {"assert", "error", "testDirs"},
    "cli.kyverno.io": {"resources", "targetResources", "patchedResource", "patchedResources", "generatedResource"},
    "test.gatekeeper.sh": {"object", "inventory", "constraint"},
}
# With these a test is a directory. The others lie beside the policy that they test.
_DIRECTORY_KINDS = {("chainsaw.kyverno.io", "Test"), ("kuttl.dev", "TestStep"), ("kuttl.dev", "TestAssert")}
_NUMBERED_STEP = re.compile(r"\d+-(assert|errors?)\b.*\.ya?ml")  # kuttl needs no object of its own
_KYVERNO_TEST = "kyverno-test.yaml"  # its older form has no apiVersion


@dataclass(eq=False)
class TestInputs:
    listing: Listing
    _named_in: dict[str, set[str]] = field(default_factory=dict)

    def of_runners(self, file: str) -> Iterator[Verdict]:
        return (input_of_a_test(path) for path in (file, *parents_of(file)) if path in self._runners_inputs)

    def of_code(self, path: str) -> Iterator[Verdict]:
        """What test code names below its own directory. It reaches outside for the product, and from the root."""
        for directory in parents_of(path):
            is_named = directory != "." and any(lies_in(path, named) for named in self._named_by_code(directory))
            if is_named and not self._is_subject(path, directory):
                yield input_of_a_test(directory)

    def lie_in(self, directory: str) -> bool:
        return directory in self._directories_with_tests

    def _is_subject(self, path: str, directory: str) -> bool:
        """A chart right beside test code, with no other code there, is what that code tests."""
        is_beside = path in self.listing.charts and folder_of(path) == directory
        return is_beside and not any(map(is_source, self.listing.names_in(directory)))

    def _named_by_code(self, directory: str) -> set[str]:
        if directory not in self._named_in:
            texts = (
                self.listing.text(join(directory, name))
                for name in self.listing.names_in(directory)
                if is_test_code(name)
            )
            paths = {path for text in texts for path in paths_in(text, (directory, "."), self.listing)}
            self._named_in[directory] = {path for path in paths if path.startswith(f"{directory}/")}
        return self._named_in[directory]

    @cached_property
    def _directories_with_tests(self) -> set[str]:
        return {
            directory for file in (*self.listing.test_code, *self._runners_inputs) for directory in parents_of(file)
        }

    @cached_property
    def _runners_inputs(self) -> set[str]:
        return {path for file in self.listing.yaml_files for path in self._inputs_of(file)} - {"."}

    def _inputs_of(self, file: str) -> Iterator[str]:
        directory, name = folder_of(file), file.rpartition("/")[2]
        if _NUMBERED_STEP.fullmatch(name):
            yield directory
        if name != _KYVERNO_TEST and not any(f"{group}/v" in self.listing.text(file) for group in _INPUT_FIELDS):
            return
        for runner in self.listing.objects(file):
            group = "cli.kyverno.io" if name == _KYVERNO_TEST else runner.group
            if group not in _INPUT_FIELDS:
                continue
            yield directory if (group, runner.kind) in _DIRECTORY_KINDS and directory != "." else file
            for keys, value in leaves(runner.body):
                if isinstance(value, str) and _INPUT_FIELDS[group].intersection(keys[-2:]):
                    yield join(directory, value)
