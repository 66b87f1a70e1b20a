"""The paths that a repository's scripts, documents and deployment tools apply, install or publish."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from chartlint.workspace.deployed.listing import Listing, is_test_code, parents_of
from chartlint.workspace.deployed.mentions import paths_in
from chartlint.workspace.deployed.names import Hint, hint_in, hint_of_directory, words_of

_COMMAND = (
    r"(?i)\b(kubectl|oc|ko)\b.{0,200}\b(apply|create|replace)\b.{0,200} (-[a-z]?[fk]|--filename|--kustomize)\b"
    r"|\bkustomize\W{1,3}build\b|\bkubectl\W{1,3}kustomize\b|\b(helm\w*|cr)\b.{0,80}\b(install|upgrade|package|push)\b"
    r"|\bkapp deploy\b|\bflux (bootstrap|push)\b|\bargocd app create\b"
)
_TOOLS = r"kubectl|KUBECTL|helm|HELM|kustomize|KUSTOMIZE|oc |ko |cr |kapp|flux|argocd"


class _Referrer(NamedTuple):
    name: str  # a pattern for the end of its path
    sign: str  # and one for its text
    line: str  # and one for the lines that name what it deploys
    is_object: bool = False  # it is a manifest itself, and as deployed as what it names


_REFERRERS = (
    _Referrer(r"\.ya?ml", r"apiVersion: *\W?argoproj\.io/", r"\bpath:", is_object=True),
    _Referrer(r"\.ya?ml", r"kustomize\.toolkit\.fluxcd\.io/v|kind: FluxInstance", r"\bpath:", is_object=True),
    _Referrer(r"\.ya?ml", r"apiVersion: *\W?skaffold/", r"^\s*- [^:]*$|(chartPath|paths|manifests|rawYaml):"),
    _Referrer(r"\.ya?ml", r"kubernetes\.core\.|community\.kubernetes\.", r"\b(src|chart_ref):"),
    _Referrer(r"\.ya?ml", r"chart-releaser|helm-gh-pages|k8s-deploy|helm-.*-action", r"(charts_dir|manifests|path):"),
    _Referrer(r"helmfile[^/]*(/[^/]*)?\.(ya?ml|gotmpl)", r"releases:", r"\bchart:"),
    _Referrer(r"\.(tf|tofu)", r"helm_release|_manifest|kustomization_|flux_", r"\b(chart|path|pattern) *=|file\w*\("),
    _Referrer(r"Tiltfile", r"k8s_yaml|helm", r"\b(k8s_yaml|helm\w*|kustomize)\("),
    _Referrer(r"([Mm]akefile|[Jj]ustfile|Jenkinsfile|\.(mk|sh|bash|ps1|ya?ml|md|mdx|adoc|rst))", _TOOLS, _COMMAND),
)
_ANY_REFERRER = re.compile("|".join(f"{referrer.name}$" for referrer in _REFERRERS))
_APPLIES_NOTHING = re.compile(r"--dry-run|generate bundle")  # a bundle only quotes the samples
_DOCUMENT = re.compile(r"\.(md|mdx|adoc|rst)$")
_RECIPES = re.compile(r"([Mm]akefile|[Jj]ustfile|\.mk)$")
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
    for file in filter(_ANY_REFERRER.search, listing.own_files):
        for referrer in _REFERRERS:
            is_one = re.search(f"{referrer.name}$", file) and re.search(referrer.sign, listing.text(file))
            if is_one and not _is_only_for_show(file, referrer, listing):
                paths = set(_named_by(file, referrer, listing))
                found = references.by_documents if _DOCUMENT.search(file) else references.by_tools
                found.update(paths, [file] if paths and referrer.is_object else [])
    return references


def _is_only_for_show(file: str, referrer: _Referrer, listing: Listing) -> bool:
    """A test applies broken objects on purpose, and a sample of a deployment tool's object deploys nothing."""
    hints = {hint_of_directory(directory, listing) for directory in parents_of(file)} - {None}
    if hints - {Hint.SAMPLE} or is_test_code(file):
        return True
    if referrer.is_object:
        return bool(hints)
    if _DOCUMENT.search(file) or _RECIPES.search(file):
        return False
    return _is_for_testing(posixpath.basename(file)) or bool(_THROWAWAY_CLUSTER.search(listing.text(file)))


def _is_for_testing(name: str) -> bool:
    """`deploy-test` deploys to the environment of that name."""
    return hint_in(name) in (Hint.TEST, Hint.FIXTURE) and not words_of(name) & _WORDS_FOR_DEPLOYING


def _named_by(file: str, referrer: _Referrer, listing: Listing) -> Iterator[str]:
    text, bases = listing.text(file), list(parents_of(file))
    variables = dict(_ASSIGNMENT.findall(text))
    has_targets, target = bool(_RECIPES.search(file)), ""
    for line in text.replace("\\\n", " ").splitlines():
        if has_targets and (found := _TARGET.match(line)):
            target = found[1]
        if re.search(referrer.line, line) and not _APPLIES_NOTHING.search(line) and not _is_for_testing(target):
            expanded = _VARIABLE.sub(lambda use: variables.get(use[use.lastindex or 0], use[0]), line)
            # `.` is wherever the reader or the script has gone by then.
            yield from (path for path in paths_in(expanded, bases, listing) if path not in bases or _is_local(file))


def _is_local(file: str) -> bool:
    """Whether the file speaks of its own directory."""
    return posixpath.basename(file).lower().startswith("readme") or not _DOCUMENT.search(file)
