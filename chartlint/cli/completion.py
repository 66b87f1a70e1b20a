"""`chartlint completion`."""

import click
from click.shell_completion import get_completion_class

from chartlint.cli.output import emit


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and rules.

    \b
    bash, in ~/.bashrc:  eval "$(chartlint completion bash)"
    zsh, in ~/.zshrc:    eval "$(chartlint completion zsh)"
    fish:                chartlint completion fish > ~/.config/fish/completions/chartlint.fish
    """
    completer = get_completion_class(shell)
    assert completer
    emit(completer(context.find_root().command, {}, "chartlint", "_CHARTLINT_COMPLETE").source())
