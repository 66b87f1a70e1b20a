"""`chartlint tools`."""

import click


@click.group()
def tools() -> None:
    """Manage the programs that chartlint renders with."""


@tools.command()
@click.argument("programs", nargs=-1, type=click.Choice(["helm", "kustomize"]))
@click.option("--helm", type=click.Choice(["3", "4"]), default="4", show_default=True, help="Helm's major version.")
def install(programs: tuple[str, ...], helm: str) -> None:
    """Install pinned builds of helm and kustomize, or of the one named, from conda-forge.

    They go into chartlint's data directory, and are used only when PATH has no program of the same name.
    """
    from chartlint.system.install import HELM, KUSTOMIZE, provide
    from chartlint.system.programs import on_path

    for build in (HELM[helm], KUSTOMIZE):
        if programs and build.program not in programs:
            continue
        program = provide(build)
        click.echo(f"{build.program} {build.version}: {program}")
        if (own := on_path(build.program)) and not own.samefile(program):
            click.echo(f"  {own} is on PATH and will be used instead")
