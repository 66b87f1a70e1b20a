"""A list names the same variable, port or other entry twice, which server-side apply rejects."""

from collections.abc import Iterator

from chartlint.analysis.applying import is_server_side, nearest, readings
from chartlint.analysis.hooks import cannot_be_created, rejection_level
from chartlint.deployers import deployer_of
from chartlint.kube.validation.formats import quoted
from chartlint.kube.validation.objects import rejections
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dotted
from chartlint.model.finding import Level
from chartlint.model.release import Release
from chartlint.model.rule import Problem, rule


@rule("chart/duplicate-entry")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource, reading in readings(release, cluster):
        # chart/invalid-field reports the duplicates that are rejected with any Helm.
        rejected = {rejection.path[:-1] for rejection in rejections(reading)} if reading.repeats else set()
        for repeat in (repeat for repeat in reading.repeats if repeat.path not in rejected):
            keys = " and ".join(f"{key} {quoted(value)}" for key, value in repeat.keys.items())
            duplicate = f"{dotted(repeat.path[:-1])} has {keys} twice"
            server_side, key = is_server_side(resource, release, cluster), next(iter(repeat.keys))
            if server_side is Answer.YES:
                level, message = rejection_level(resource, release), f"{cannot_be_created(resource)}: {duplicate}"
            else:
                level = Level.NOTE if server_side is Answer.NO else Level.WARNING
                applier = ", which Helm 4 uses" if release.rendered and deployer_of(release).runs_helm else ""
                message = f"{resource} fails under server-side apply{applier}: {duplicate}"
            yield Problem(
                level,
                message,
                nearest(resource, (*repeat.path, key)),
                related=((nearest(resource, (*repeat.first, key)), "the first entry"),),
                outcome="duplicate entries for key",
                help="keep only one",
                key=keys,
            )
