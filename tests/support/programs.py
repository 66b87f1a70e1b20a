"""The real programs that tests run, installed on first use and kept between runs."""

from pathlib import Path

from chartlint.system.directories import cache_directory
from chartlint.system.install import HELM, KUSTOMIZE, CondaBuild, install

KUBERNETES = "1.34.3"
ETCD = CondaBuild("etcd", "etcd", "3.4.16")
KUBECTL = CondaBuild("kubectl", "kubernetes-client", KUBERNETES)
ACTIONLINT = CondaBuild("actionlint", "actionlint", "1.7.12")

# Resolved on import, before any test moves the cache.
DIRECTORY = cache_directory().with_name("chartlint-tests")


def program(build: CondaBuild) -> Path:
    return install(build.package, build.version, DIRECTORY) / build.program


def helm(major: str) -> Path:
    return program(HELM[major])


def kustomize() -> Path:
    return program(KUSTOMIZE)


def etcd() -> Path:
    return program(ETCD)


def kubernetes(name: str, version: str = KUBERNETES) -> Path:
    return program(CondaBuild(name, "kubernetes-server", version))
