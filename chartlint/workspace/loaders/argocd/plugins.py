"""Whether a plugin may build a source that names no tool. Plugins are never run."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from chartlint.argocd.globs import matches_path
from chartlint.documents.source import Source
from chartlint.kustomize.tree import join, lies_in
from chartlint.model.data import children, map_at, text_at
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.argocd.source import ApplicationSource

_DISCOVER = re.compile(r"^\s*discover:", re.M)
_VAULT_PLACEHOLDER = re.compile(r"<path:[^<>#\s]+#[^<>]+>")


@dataclass(eq=False)
class Plugins:
    files: Files

    def condition_for(self, source: ApplicationSource, inputs: Iterable[str]) -> str:
        """Why its objects may differ from those that chartlint builds of the files `inputs`."""
        tree, directory = source.tree, source.real_path
        if source.named_tool or not (tree and tree.is_directory(directory)):
            return ""
        for pattern in self._patterns:
            below = (path for path in tree.files if lies_in(path, directory))
            if not pattern or any(matches_path(join(directory, pattern), path) for path in below):
                return "unless one of the repository's Argo CD plugins builds it"
        if any(_VAULT_PLACEHOLDER.search(self.files.source(file).text) for file in inputs):
            return "unless a plugin fills in its <path:…> placeholders"
        return ""

    @cached_property
    def _patterns(self) -> set[str]:
        """The file that each `discover` rule looks for. Empty where only a command or a render would tell."""
        listing, patterns = self.files.scan_root.listing, set[str]()
        for file in listing.yaml_files:
            # The values of Argo CD's own chart define plugins too, without the kind.
            if "discover:" in (text := listing.text(file)) and "generate:" in text:
                rules = list(_rules_in(text)) or [{} for _ in _DISCOVER.findall(text)]
                patterns.update(text_at(rule, "fileName") or text_at(rule, "find", "glob") for rule in rules)
        return patterns


def _rules_in(value: Any) -> Iterator[Any]:
    """A plugin's configuration is often a text in a ConfigMap."""
    if isinstance(value, str) and "discover:" in value:
        documents = (document.value for document in Source("", value).documents)
        yield from _rules_in([document for document in documents if isinstance(document, dict)])
    if rule := map_at(value, "discover"):
        yield rule
    for _, child in children(value):
        yield from _rules_in(child)
