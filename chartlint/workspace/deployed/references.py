"""The paths that a repository's scripts, documents and deployment tools apply, install or publish."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from chartlint.workspace.deployed.listing import Listing, is_test_code, parents_of, paths_in
from chartlint.workspace.deployed.names import Hint, hint_in, hint_of_directory, words_of

_YAML = (".yaml", ".yml")
_DOCUMENTS = (".md", ".mdx", ".adoc", ".rst")
_RECIPES = ("Makefile", "makefile", "Justfile", "justfile", ".mk")
_COMMAND = (
    r"(?i)\b(kubectl|oc|ko)\b.{0,200}\b(apply|create|replace)\b.{0,200} (-[a-z]?[fk]|--filename|--kustomize)\b"
    r"|\bkustomize\W{1,3}build\b|\bkubectl\W{1,3}kustomize\b|\b(helm\w*|cr)\b.{0,80}\b(install|upgrade|package|push)\b"
    r"|\bkapp deploy\b|\bflux (bootstrap|push)\b|\bargocd app create\b"
)
_SCRIPT_OR_DOCUMENT = ("Jenkinsfile", ".sh", ".bash", ".ps1", *_RECIPES, *_YAML, *_DOCUMENTS)
_TOOLS = ("kubectl", "KUBECTL", "helm", "HELM", "kustomize", "KUSTOMIZE", "oc ", "ko ", "cr ", "kapp", "flux", "argocd")


class _Referrer(NamedTuple):
    endings: tuple[str, ...]  # the endings of the file's name
    signs: tuple[str, ...]  # the file must contain one of these strings
    line: str  # a pattern for the lines that name what it deploys
    is_object: bool = False  # the file is a manifest itself, and counts as deployed if it names a path


_REFERRERS = (
    _Referrer(_YAML, ("argoproj.io/v",), r"\bpath:", is_object=True),
    _Referrer(_YAML, ("kustomize.toolkit.fluxcd.io/v", "kind: FluxInstance"), r"\bpath:", is_object=True),
    _Referrer(_YAML, ("skaffold/v",), r"^ *- [^:\n]*$|(chartPath|paths|manifests|rawYaml):"),
    _Referrer(_YAML, ("kubernetes.core.", "community.kubernetes."), r"\b(src|chart_ref):"),
    _Referrer(_YAML, ("chart-releaser", "helm-gh-pages", "k8s-deploy"), r"(charts_dir|manifests):"),
    _Referrer((*_YAML, ".gotmpl"), ("releases:",), r"\bchart:"),  # helmfile
    _Referrer((".tf", ".tofu"), ("helm_", "_manifest", "kustomiz", "flux_"), r"\b(chart|path|pattern) *=|file\w*\("),
    _Referrer(("Tiltfile",), ("k8s_yaml", "helm"), r"\b(k8s_yaml|helm\w*|kustomize)\("),
    _Referrer(_SCRIPT_OR_DOCUMENT, _TOOLS, _COMMAND),
)
_APPLIES_NOTHING = re.compile(r"--dry-run|generate bundle")  # a bundle only quotes the samples
_TARGET = re.compile(r"([\w./%-]+):(?!=)")
_THROWAWAY_CLUSTER = re.compile(r"kind create cluster|kind-action|setup-kind|k3d cluster create|minikube start")
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export )?(\w+)[ \t]*(?:[?:]?=|: )[ \t]*["']?([^\s"']{1,200})["']?[ \t]*$""", re.M
)
_VARIABLE = re.compile(r"\$(?:\{\{ *env\.(\w+) *\}\}|\{(\w+)\}|\((\w+)\)|(\w+))")
_WORDS_FOR_DEPLOYING = {"deploy", "release", "publish"}


class References(NamedTuple):
    by_tools: set[str]  # scripts too
    by_documents: set[str]


def references_in(listing: Listing) -> References:
    references = References(set(), set())
    for referrer in _REFERRERS:
        for file in (file for file in listing.own_files if file.endswith(referrer.endings)):
            text = listing.text(file)
            if any(sign in text for sign in referrer.signs) and not _is_test_or_sample(file, referrer, listing):
                paths = set(_named_by(file, referrer, listing))
                found = references.by_documents if file.endswith(_DOCUMENTS) else references.by_tools
                found.update(paths, [file] if paths and referrer.is_object else [])
    return references


def _is_test_or_sample(file: str, referrer: _Referrer, listing: Listing) -> bool:
    """A test applies broken objects on purpose, and a sample of a deployment tool's object deploys nothing."""
    hints = {hint_of_directory(directory, listing) for directory in parents_of(file)} - {None}
    if hints - {Hint.SAMPLE} or is_test_code(file):
        return True
    if referrer.is_object:
        return bool(hints)
    if file.endswith((*_DOCUMENTS, *_RECIPES)):
        return False
    return _is_for_testing(posixpath.basename(file)) or bool(_THROWAWAY_CLUSTER.search(listing.text(file)))


def _is_for_testing(name: str) -> bool:
    """`deploy-test` deploys to the environment of that name."""
    return hint_in(name) in (Hint.TEST, Hint.FIXTURE) and not words_of(name) & _WORDS_FOR_DEPLOYING


def _named_by(file: str, referrer: _Referrer, listing: Listing) -> Iterator[str]:
    text, bases = listing.text(file), list(parents_of(file))
    lines = text.replace("\\\n", " ")
    if not (pattern := re.compile(referrer.line, re.M)).search(lines):
        return
    variables = dict(_ASSIGNMENT.findall(text))
    has_targets, target = file.endswith(_RECIPES), ""
    for line in lines.splitlines():
        if has_targets and (found := _TARGET.match(line)):
            target = found[1]
        if pattern.search(line) and not _APPLIES_NOTHING.search(line) and not _is_for_testing(target):
            expanded = _VARIABLE.sub(lambda use: variables.get(use[use.lastindex or 0], use[0]), line)
            # Outside local files, `.` is an unknown working directory.
            yield from (path for path in paths_in(expanded, bases, listing) if path not in bases or _is_local(file))


def _is_local(file: str) -> bool:
    """Whether `.` in this file means the file's own directory."""
    return posixpath.basename(file).lower().startswith("readme") or not file.endswith(_DOCUMENTS)
