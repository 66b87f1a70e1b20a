"""`chartlint cluster`."""

from pathlib import Path

import click

from chartlint.cli.configuration import SELECTION_OPTIONS, with_selection
from chartlint.cli.live import FILE, flux_namespace_option, needing_the_extra, rule_set_of, rules_option
from chartlint.cli.options import versions_of, with_all
from chartlint.cli.reports import Reports, with_reports
from chartlint.engine.rule_set import RuleSet


@click.command(short_help="Audit the releases of a live cluster.")
@click.option("--kubeconfig", type=FILE, help="The cluster to read. [default: kubectl's]")
@click.option("--context", metavar="NAME", help="The kubeconfig context. [default: the current one]")
@click.option("-n", "--namespace", "namespaces", multiple=True, metavar="NS", help="May be repeated. [default: all]")
@click.option("--kube-version", multiple=True, metavar="V", help="A Kubernetes to plan for. [default: the cluster's]")
@click.option("--flux-version", multiple=True, metavar="V", help="A Flux to plan for. [default: the cluster's]")
@click.option("--helm-version", metavar="V", help="The Helm that people use on it. [default: unknown]")
@flux_namespace_option
@rules_option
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
    rule_set = RuleSet(with_selection(rule_set_of(config_file).config, select, ignore))
    with needing_the_extra():
        from chartlint.live.api import Api
        from chartlint.live.audit import audit

    report = audit(
        Api.of_kubeconfig(kubeconfig, context), rule_set.graded_rules(), versions, namespaces, flux_namespace
    )
    return reports.conclude(report, rule_set)
