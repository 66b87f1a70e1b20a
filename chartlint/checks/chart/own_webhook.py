"""An object that must pass a webhook of its own release, whose Pods are not up yet at the first install."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from chartlint.analysis.applying import applied
from chartlint.analysis.matching import crds_of
from chartlint.analysis.mutating_webhooks import labels_of
from chartlint.deployers import behaviors_of
from chartlint.deployers.interface import Behavior
from chartlint.kube.crds import custom_apis
from chartlint.kube.webhooks import Labels, WebhookRequest, may_match
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, list_at, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import FILES_ONLY, Problem, rule

_CONFIGURATIONS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")


@rule("chart/own-webhook", modes=FILES_ONLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    ordinary = [resource for resource in applied(release, cluster) if resource.role is ResourceClass.ORDINARY]
    behaviors = behaviors_of(release, cluster)
    for configuration in (resource for resource in ordinary if release.rendered and resource.kind in _CONFIGURATIONS):
        for index, webhook in enumerate(list_at(configuration.body, "webhooks")):
            if not _is_down_at_first(webhook, ordinary):
                continue
            alone = replace(configuration, body=configuration.body | {"webhooks": [webhook]})
            later = (resource for resource in ordinary if _is_created_after(resource, configuration, behaviors))
            if blocked := next((resource for resource in later if _meets(resource, alone, release)), None):
                yield Problem(
                    Level.ERROR,
                    f"{blocked} cannot be installed: it must pass the webhook of its own release, which is not up yet",
                    Field(blocked),
                    related=((Field(configuration, ("webhooks", index, "name")), "this webhook fails closed"),),
                    outcome=f'failed calling webhook "{text_at(webhook, "name")}"',
                    help="create the object in a post-install hook, or in a release that depends on this one",
                    key=str(blocked),
                    operation=Operation.INSTALL,
                    conditions=("at the first install, unless the webhook's Pod starts in time",),
                )


def _is_down_at_first(webhook: Any, ordinary: list[Resource]) -> bool:
    service = text_at(webhook, "clientConfig", "service", "name")
    is_own = any((resource.kind, resource.name) == ("Service", service) for resource in ordinary)
    is_selective = any(dig(webhook, key) for key in ("matchConditions", "namespaceSelector"))
    return is_own and dig(webhook, "failurePolicy") in (None, "Fail") and not is_selective


def _is_created_after(custom: Resource, configuration: Resource, behaviors: list[Behavior]) -> bool:
    """Helm sorts the kinds that it does not know by name. For Helm 3, webhook configurations are among those."""
    if not any(behavior.helm for behavior in behaviors):  # a sync sorts them by name, and waits between waves
        return (custom.wave or 0) == (configuration.wave or 0) and custom.name > configuration.name
    return custom.kind > configuration.kind or all(behavior.has("webhooks-first") for behavior in behaviors)


def _meets(resource: Resource, configuration: Resource, release: Release) -> bool:
    return any(
        may_match(
            configuration,
            WebhookRequest(
                ("CREATE",),
                resource.group,
                resource.api_version.rpartition("/")[2],
                (),
                api.plural,
                labels_of(resource),
                Labels({}) if api.namespaced else None,
            ),
        )
        for api in custom_apis(crds_of(release))
        if (api.api_version, api.kind) == (resource.api_version, resource.kind)
    )
