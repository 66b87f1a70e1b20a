"""A Kustomization, a post-renderer or a chart's `valuesFiles` cannot be built."""

from collections.abc import Iterator

from chartlint.analysis.build_errors import build_problems
from chartlint.flux.controllers import controllers_of
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import BuildErrorKind, Release
from chartlint.model.rule import FILES_ONLY, Problem, rule


@rule("release/build-fails", modes=FILES_ONLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    yield from build_problems(release, BuildErrorKind.BUILD, Level.ERROR)
    controllers = controllers_of(release.declaration, cluster) if release.declaration and release.remote_bases else []
    switches = [controller.switch("no-remote-bases") for controller in controllers]
    if switches and all(switch and switch[0] for switch in switches):
        for at in release.remote_bases:
            message = f"{release.label} does not build: it names a remote base, and Flux runs with --no-remote-bases"
            help = "copy the files into the repository, or give them a source and a Kustomization of their own"
            yield Problem(Level.ERROR, message, at, outcome="kustomize build failed", help=help, key="remote base")
