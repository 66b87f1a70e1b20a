"""An image reference that the kubelet cannot parse. The API server does not check it."""

import re
from collections.abc import Iterator
from contextlib import suppress

from chartlint.analysis.applying import is_final
from chartlint.analysis.hooks import described
from chartlint.analysis.pods import pod_templates
from chartlint.kube.images import is_valid_image
from chartlint.kube.policy.pod_security import containers_of
from chartlint.kube.validation.field import UnknowableError
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem, Trait, rule

# The usual causes, each with its fix.
_HELP = {
    r":\d\.\d+e\+\d+": "the tag is a number, which Helm prints as a float: quote it in the values",
    r":[^/]*\+": "a tag cannot hold `+`, which Flux adds to the version of a chart: replace it with `_`",
    r"\{\{": "the value is a template, and the chart does not pass it through `tpl`",
    r"\$\{": "nothing substitutes this variable",
    r":$|:@|^:|^/|//|%!|<nil>": "a part of the reference is empty or has the wrong type",
    r"^[^:]*/[^:]*[A-Z]": "the name must be in lower case",
}


@rule("chart/invalid-image", traits=Trait.RUNTIME)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for pod in pod_templates(release, cluster):
        with suppress(UnknowableError):
            for image in (container["image"] for container in containers_of(pod.node)):
                # The API server rejects an empty image. OpenShift's triggers fill in a blank one.
                text = (image.value or "").strip()
                if text and not is_valid_image(text) and is_final(pod.resource, release, cluster):
                    yield pod.once_it_runs(
                        Problem(
                            Level.ERROR,
                            f'{described(pod.resource)} cannot start: "{text}" is not a valid image reference',
                            Field(pod.resource, image.path),
                            outcome="InvalidImageName",
                            help=next((help for pattern, help in _HELP.items() if re.search(pattern, text)), ""),
                        )
                    )
