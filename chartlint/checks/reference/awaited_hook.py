"""An init container waits for a post-install Job, which the deployer runs only once that Pod is ready."""

import re
from collections.abc import Iterator

from chartlint.analysis.hooks import event_name, events_of, hook_field
from chartlint.deployers import behaviors_of, deployer_of
from chartlint.kube.workloads import Container, workloads_of
from chartlint.model.cluster import Cluster
from chartlint.model.data import text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource
from chartlint.model.rule import FILES_ONLY, Problem, rule

_WAITED_FOR = ("Deployment", "StatefulSet", "DaemonSet")
_WAITS = re.compile(r"wait|until|entrypoint", re.I)


@rule("reference/awaited-hook", modes=FILES_ONLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    jobs = [job for job in release.resources if job.kind == "Job" and job.name and _runs_last(job, release)]
    waits = jobs and all(behavior.waits is Operation.INSTALL for behavior in behaviors_of(release, cluster))
    deployer = deployer_of(release)
    if not jobs or ((deployer.declaration or deployer.embeds_helm) and not waits):
        return
    for workload in workloads_of(release):
        if workload.resource.kind not in _WAITED_FOR or workload.resource.hook_events:
            continue
        init_containers = [container for container in workload.containers() if "initContainers" in container.path]
        awaited = ((job, at) for job in jobs for container in init_containers for at in _waits_for(container, job))
        if found := next(awaited, None):
            job, at = found
            yield Problem(
                Level.ERROR,
                f"{workload.resource} waits for the {event_name(job, 'post-install')} hook {job}, "
                "which runs only once it is ready",
                at,
                related=((hook_field(job), "it runs after the wait"),),
                outcome="context deadline exceeded",
                help="make the Job an ordinary object or a pre-install hook",
                key=f"{workload.resource} {job}",
                conditions=("if the init container fails without it" if waits else "under `helm --wait`, or Flux",),
            )


def _runs_last(job: Resource, release: Release) -> bool:
    events = events_of(job, release)
    return "post-install" in events and "pre-install" not in events


def _waits_for(container: Container, job: Resource) -> Iterator[Field]:
    """The Job's name alone is no evidence, because a Service often has the same one."""
    words = container.words()
    text = " ".join([text_at(container.body, "name"), text_at(container.body, "image"), *(word for word, _ in words)])
    if _WAITS.search(text) and re.search(r"\bjobs?\b", text):
        yield from (at for word, at in words if re.search(rf"(?<![\w-]){re.escape(job.name)}(?![\w.:-])", word))
