"""`chartlint serve`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from chartlint.model.errors import ChartlintError

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

flux_namespace_option = click.option(
    "--flux-namespace", default="flux-system", show_default=True, metavar="NS", help="Where helm-controller runs."
)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8443, show_default=True, type=click.IntRange(0, 65535), metavar="PORT")
@click.option("--tls-cert", required=True, type=FILE, help="The certificate, in PEM. It is read anew when it changes.")
@click.option("--tls-key", required=True, type=FILE, help="Its key.")
@click.option("--kubeconfig", type=FILE, help="The cluster to ask. [default: the Pod's own; outside a Pod, none]")
@click.option(
    "--mode",
    type=click.Choice(["warn", "enforce"]),
    default="warn",
    show_default=True,
    help="Whether an error denies. A namespace's label chartlint/mode overrides it.",
)
@flux_namespace_option
@click.option("--log-level", type=click.Choice(["debug", "info", "warning"]), default="info", show_default=True)
def serve(
    host: str,
    port: int,
    tls_cert: Path,
    tls_key: Path,
    kubeconfig: Path | None,
    mode: str,
    flux_namespace: str,
    log_level: str,
) -> None:
    """Run the admission webhook for HelmReleases, their sources and Helm's release records."""
    with needing_the_extra():
        from chartlint.admission.certificate import Certificate
        from chartlint.admission.reviewer import Mode, Reviewer
        from chartlint.admission.server import Server
        from chartlint.live.api import Api
        from chartlint.live.inventory import Inventory
    from chartlint.checks import RULES

    pair = Certificate(tls_cert, tls_key)
    is_in_a_pod = "KUBERNETES_SERVICE_HOST" in os.environ
    api = Api.of_kubeconfig(kubeconfig) if kubeconfig else Api.of_pod() if is_in_a_pod else None
    Server(Reviewer(Inventory(api, flux_namespace), RULES, Mode(mode)), host, port, pair, log_level).run()


@contextmanager
def needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ChartlintError(f"this command needs {error.name}: run `pip install 'chartlint[webhook]'`") from None
