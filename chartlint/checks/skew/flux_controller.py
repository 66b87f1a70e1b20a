"""The image of a Flux controller is from another Flux minor than the manifests around it."""

from collections.abc import Iterable, Iterator

from chartlint.analysis.flux.installation import installation_in
from chartlint.flux import versions
from chartlint.model.cluster import Cluster
from chartlint.model.data import list_at, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, rule
from chartlint.model.semver import Version

_CONTAINERS = ("spec", "template", "spec", "containers")


@rule("skew/flux-controller", modes=FILES_AND_CLUSTER)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    """Compares the images with their own manifests, because the target may be an upgrade that is only planned."""
    images = list(_controller_images(release.resources))
    installation = installation_in(release.resources) if images else None
    if installation:
        minor, evidence, subject = installation.minor, (installation.at, "the version of the manifests"), "its CRDs are"
    else:
        known = [(flux.minor, at) for at, image in images if (flux := versions.flux_of_controller(image))]
        if not known:
            return
        minors = [minor for minor, _ in known]
        minor, first = min(known, key=lambda pair: (-minors.count(pair[0]), pair[0]))
        evidence, subject = (first, "another controller"), "the other controllers are"
    for at, image in images:
        name, version = versions.controller_in(image) or ("", Version(0))
        expected, own = versions.controller_version(name, minor), versions.flux_of_controller(image)
        if expected and expected.numbers[:2] != version.numbers[:2]:
            origin = f"is from Flux 2.{own.minor}" if own else "is from another Flux"
            yield Problem(
                Level.WARNING,
                f"{name} v{version} {origin}, but {subject} from Flux 2.{minor}; "
                "it exits at start if it watches an API version that they lack",
                at,
                f"Flux 2.{minor} has v{expected.major}.{expected.minor}.x",
                (evidence,),
                help="upgrade Flux as a whole, with `flux install --export`, and exclude its images from update bots",
            )


def _controller_images(resources: Iterable[Resource]) -> Iterator[tuple[Field, str]]:
    for deployment in (resource for resource in resources if resource.kind == "Deployment"):
        for index, container in enumerate(list_at(deployment.body, *_CONTAINERS)):
            if versions.controller_in(image := text_at(container, "image")):
                yield Field(deployment, (*_CONTAINERS, index, "image")), image
