"""The real programs that tests run, installed on first use and kept between runs."""

from pathlib import Path

from chartlint.system.directories import cache_folder
from chartlint.system.install import HELM, KUSTOMIZE, Build, install

KUBERNETES = "1.34.3"
ETCD = Build("etcd", "etcd", "3.4.16")
KUBECTL = Build("kubectl", "kubernetes-client", KUBERNETES)
ACTIONLINT = Build("actionlint", "actionlint", "1.7.12")

# Resolved on import, before any test moves the cache.
FOLDER = cache_folder().with_name("chartlint-tests")


def program(build: Build) -> Path:
    return install(build.package, build.version, FOLDER) / build.program


def helm(major: str) -> Path:
    return program(HELM[major])


def kustomize() -> Path:
    return program(KUSTOMIZE)


def etcd() -> Path:
    return program(ETCD)


def kubernetes(name: str, version: str = KUBERNETES) -> Path:
    return program(Build(name, "kubernetes-server", version))
