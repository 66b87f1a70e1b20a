"""`chartlint cluster` and `chartlint serve`, and the options of every command that contacts a cluster."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from chartlint.cli.configuration import EXISTING_FILE, SELECTION_OPTIONS, with_selection
from chartlint.cli.options import versions_of, with_all
from chartlint.cli.output import Reports, with_reports
from chartlint.config.config import Config
from chartlint.engine.rule_set import BUILT_IN, RuleSet
from chartlint.model.errors import ChartlintError
from chartlint.model.finding import Level

CONNECTION_OPTIONS = [
    click.option("--kubeconfig", type=EXISTING_FILE, help="The cluster to read. [default: kubectl's]"),
    click.option("--context", metavar="NAME", help="The kubeconfig context. [default: the current one]"),
    click.option(
        "-n", "--namespace", "namespaces", multiple=True, metavar="NS", help="May be repeated. [default: all]"
    ),
]
flux_namespace_option = click.option(
    "--flux-namespace", default="flux-system", show_default=True, metavar="NS", help="Where helm-controller runs."
)
_config_option = click.option(
    "--config",
    "config_file",
    type=EXISTING_FILE,
    help="A .chartlint.yaml, for its levels and custom rules. [default: none]",
)


def _config_of(file: Path | None) -> Config:
    """There is no repository to find a config in, so only `--config` counts."""
    if not file:
        return Config()
    from chartlint.config.load import load

    return load(file, BUILT_IN)


@contextmanager
def requires_webhook_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ChartlintError(f"this command needs {error.name}: install chartlint with its `webhook` extra") from None


@click.command(short_help="Audit the releases of a live cluster.")
@with_all(CONNECTION_OPTIONS)
@click.option("--kube-version", multiple=True, metavar="V", help="A target Kubernetes. [default: the cluster's]")
@click.option("--flux-version", multiple=True, metavar="V", help="A target Flux. [default: the cluster's]")
@click.option("--helm-version", metavar="V", help="The version of the helm command. [default: unknown]")
@flux_namespace_option
@_config_option
@with_all(SELECTION_OPTIONS)
@with_reports
def cluster(
    reports: Reports,
    kubeconfig: Path | None,
    context: str | None,
    namespaces: tuple[str, ...],
    kube_version: tuple[str, ...],
    flux_version: tuple[str, ...],
    helm_version: str | None,
    flux_namespace: str,
    config_file: Path | None,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
) -> int:
    """Audit the releases that a live cluster stores, and its HelmReleases. It only reads."""
    versions = versions_of(kube_version, flux_version, helm_version)
    rule_set = RuleSet(with_selection(_config_of(config_file), select, ignore))
    with requires_webhook_extra():
        from chartlint.live.api import Api
        from chartlint.live.audit import audit

    api = Api.of_kubeconfig(kubeconfig, context)
    report = audit(api, rule_set.enabled_rules(), versions, namespaces, flux_namespace, rule_set.config.facts)
    return reports.conclude(report, rule_set)


@click.command(short_help="Run the admission webhook.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8443, show_default=True, type=click.IntRange(0, 65535), metavar="PORT")
@click.option(
    "--tls-cert", required=True, type=EXISTING_FILE, help="The certificate, in PEM. It is read again when it changes."
)
@click.option("--tls-key", required=True, type=EXISTING_FILE, help="Its key.")
@click.option(
    "--kubeconfig", type=EXISTING_FILE, help="The cluster to ask. [default: the Pod's own; outside a Pod, none]"
)
@click.option(
    "--mode",
    type=click.Choice(["warn", "enforce"]),
    default="warn",
    show_default=True,
    help="Whether an error denies the request. A namespace's label chartlint/mode overrides it.",
)
@click.option(
    "--webhook-configuration",
    metavar="NAME",
    help="Answer only at the paths of this ValidatingWebhookConfiguration, such as /validate/SECRET. "
    "[default: answer anyone at /validate]",
)
@flux_namespace_option
@_config_option
@click.option("--log-level", type=click.Choice(["debug", "info", "warning"]), default="info", show_default=True)
def serve(
    host: str,
    port: int,
    tls_cert: Path,
    tls_key: Path,
    kubeconfig: Path | None,
    mode: str,
    webhook_configuration: str | None,
    flux_namespace: str,
    config_file: Path | None,
    log_level: str,
) -> None:
    """Run the admission webhook for HelmReleases, their sources and Helm's release records."""
    with requires_webhook_extra():
        from chartlint.admission import logs, server
        from chartlint.admission.app import create_app
        from chartlint.admission.callers import configuration_named
        from chartlint.admission.certificate import Certificate
        from chartlint.admission.decision import EnforcementMode
        from chartlint.admission.reviewer import Reviewer
        from chartlint.live.api import Api
        from chartlint.live.inventory import Inventory

    certificate, rule_set = Certificate(tls_cert, tls_key), RuleSet(_config_of(config_file))
    is_in_a_pod = "KUBERNETES_SERVICE_HOST" in os.environ
    api = Api.of_kubeconfig(kubeconfig) if kubeconfig else Api.of_pod() if is_in_a_pod else None
    if webhook_configuration and not api:
        raise click.UsageError("--webhook-configuration needs a cluster: pass --kubeconfig")
    enforced = {rule for rule in rule_set.ids if rule_set.config.setting(rule) == Level.ERROR}
    enforced |= {rule.id for rule in rule_set.config.custom_rules}
    logs.configure(log_level)
    watched = [configuration_named(webhook_configuration)] if webhook_configuration else []
    inventory = Inventory(api, flux_namespace, watched, rule_set.config.facts)
    inventory.start()
    reviewer = Reviewer(inventory, rule_set.enabled_rules(), EnforcementMode(mode), enforced)
    server.run(create_app(reviewer), host, port, certificate)
