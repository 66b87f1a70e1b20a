"""`chartlint serve`."""

import os
from pathlib import Path

import click

from chartlint.cli.live import FILE, flux_namespace_option, needing_the_extra, rule_set_of, rules_option
from chartlint.model.finding import Level


@click.command(short_help="Run the admission webhook.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8443, show_default=True, type=click.IntRange(0, 65535), metavar="PORT")
@click.option("--tls-cert", required=True, type=FILE, help="The certificate, in PEM. It is read again when it changes.")
@click.option("--tls-key", required=True, type=FILE, help="Its key.")
@click.option("--kubeconfig", type=FILE, help="The cluster to ask. [default: the Pod's own; outside a Pod, none]")
@click.option(
    "--mode",
    type=click.Choice(["warn", "enforce"]),
    default="warn",
    show_default=True,
    help="Whether an error denies. A namespace's label chartlint/mode overrides it.",
)
@click.option(
    "--webhook-configuration",
    metavar="NAME",
    help="Answer only at the paths of this ValidatingWebhookConfiguration, such as /validate/SECRET. "
    "[default: answer anyone at /validate]",
)
@flux_namespace_option
@rules_option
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
    with needing_the_extra():
        from chartlint.admission import logs, server
        from chartlint.admission.app import create_app
        from chartlint.admission.callers import configuration_named
        from chartlint.admission.certificate import Certificate
        from chartlint.admission.decision import EnforcementMode
        from chartlint.admission.reviewer import Reviewer
        from chartlint.live.api import Api
        from chartlint.live.inventory import Inventory

    pair, rule_set = Certificate(tls_cert, tls_key), rule_set_of(config_file)
    is_in_a_pod = "KUBERNETES_SERVICE_HOST" in os.environ
    api = Api.of_kubeconfig(kubeconfig) if kubeconfig else Api.of_pod() if is_in_a_pod else None
    if webhook_configuration and not api:
        raise click.UsageError("--webhook-configuration needs a cluster: pass --kubeconfig")
    enforced = {rule for rule in rule_set.ids if rule_set.config.setting(rule) == Level.ERROR}
    enforced |= {rule.id for rule in rule_set.config.custom_rules}
    logs.configure(log_level)
    inventory = Inventory(
        api, flux_namespace, [configuration_named(webhook_configuration)] if webhook_configuration else []
    )
    inventory.start()
    server.run(
        create_app(Reviewer(inventory, rule_set.graded_rules(), EnforcementMode(mode), enforced)), host, port, pair
    )
