"""The versions of Kubernetes and Helm that a repository's files name."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from chartlint.config.versions import version_error
from chartlint.model.cluster import Cluster
from chartlint.model.data import text_at
from chartlint.workspace.discovery import ScanRoot


class Mention(NamedTuple):
    program: str  # a key of `target`
    version: str
    where: str


class _Place(NamedTuple):
    program: str
    files: str  # a glob of the file's name
    mark: str  # what the file must contain
    before: str  # a pattern of what stands before the version


# These define a cluster or a toolchain, but do not say that this repository is deployed with it.
_PLACES = (
    _Place("kubernetes", "talconfig.y*ml", "", "kubernetesVersion:"),
    _Place("kubernetes", "talenv.y*ml", "", "kubernetesVersion:"),
    _Place("kubernetes", "*.y*ml", "apiVersion: kubeadm.k8s.io/", "kubernetesVersion:"),
    _Place("kubernetes", "*.y*ml", "apiVersion: kops.k8s.io/", "kubernetesVersion:"),
    _Place("kubernetes", "*.y*ml", "apiVersion: eksctl.io/", "version:"),
    _Place("kubernetes", "*.tf", "", "(?:cluster|kubernetes|min_master)_version *="),
    _Place("kubernetes", "*.tfvars", "", "(?:cluster|kubernetes|min_master)_version *="),
    _Place("helm", ".tool-versions", "", "helm"),
    _Place("helm", "*mise.toml", "", '"?(?:aqua:helm/)?helm"? *='),
)
_VERSION = r"""[ \t]+["']?(v?\d+\.\d+[\w.+-]*)"""
_RANCHER_VERSION = re.compile(r"(v1\.\d+\.\d+)[+-]((?:k3s|rke2r)\d+)")


def mentions_in(scan_root: ScanRoot) -> Iterator[Mention]:
    listing = scan_root.listing
    for file in listing.own_files:
        for place in _PLACES:
            if not (fnmatchcase(file.rpartition("/")[2], place.files) and place.mark in (text := listing.text(file))):
                continue
            for found in re.finditer(rf"^[ \t]*{place.before}{_VERSION}", text, re.M):
                if not (version_error(place.program, found[1]) or scan_root.evidence.is_sample(listing.root / file)):
                    line = text.count("\n", 0, found.start()) + 1
                    yield Mention(place.program, found[1], f"{file}:{line}")


def upgrades_in(cluster: Cluster) -> list[Mention]:
    """The cluster's own objects that make a controller keep it at a version of Kubernetes."""
    found = []
    for plan in cluster.list("Plan"):
        # A Plan can upgrade anything, so only the suffix shows that the version is one of Kubernetes.
        rancher = _RANCHER_VERSION.fullmatch(text_at(plan.body, "spec", "version"))
        if plan.group == "upgrade.cattle.io" and rancher:
            found.append(Mention("kubernetes", "+".join(rancher.groups()), plan.origin.file))
    for upgrade in cluster.list("KubernetesUpgrade"):
        version = text_at(upgrade.body, "spec", "kubernetes", "version")
        if upgrade.group == "tuppr.home-operations.com" and not version_error("kubernetes", version):
            found.append(Mention("kubernetes", version, upgrade.origin.file))
    return found
