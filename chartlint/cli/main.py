"""The `chartlint` command."""

import gc
import os
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from chartlint import __version__
from chartlint.cli import replay
from chartlint.model.errors import ChartlintError
from chartlint.model.secrets import redact
from chartlint.report.terminal import printable
from chartlint.system.signals import exit_on_signals

_COMMANDS_BY_MODULE = {
    "check": ["baseline", "check"],
    "cluster": ["cluster", "serve"],
    "diff": ["diff"],
    "hook": ["hook"],
    "init": ["init"],
    "main": ["completion"],
    "rbac": ["rbac"],
    "render": ["render"],
    "rules": ["explain", "rules", "schema"],
    "snapshot": ["snapshot"],
    "tools": ["tools"],
}
_COMMANDS = {command: module for module, commands in _COMMANDS_BY_MODULE.items() for command in commands}


class _Commands(click.Group):
    """Imports only the command that is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _COMMANDS.get(cmd_name)
        return getattr(import_module(f"chartlint.cli.{module}"), cmd_name) if module else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if Path(args[0]).exists() or args[0] == "lint":  # as for helm and other linters
                ctx.fail(f"No such command {args[0]!r}. Did you mean `chartlint check`?")
            for near in get_close_matches(args[0], _COMMANDS, 1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean `chartlint {near}`?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click would give exit 1, which is a verdict
            for stream in (sys.stdout, sys.stderr):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            return 128 + signal.SIGPIPE


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="chartlint", message="%(prog)s %(version)s")
def chartlint() -> None:
    """Tell before merge that a Helm release will fail at install, upgrade or rollback."""


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands, options and rules.

    \b
    bash, in ~/.bashrc:  eval "$(chartlint completion bash)"
    zsh, in ~/.zshrc:    eval "$(chartlint completion zsh)"
    fish:                chartlint completion fish > ~/.config/fish/completions/chartlint.fish
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(chartlint, {}, "chartlint", "_CHARTLINT_COMPLETE").source(), nl=False)


def main() -> None:
    """Exit 0 or 1 is a verdict; 2 means that there is none."""
    gc.set_threshold(50_000)  # most objects live until the run ends, so frequent collections free little
    exit_on_signals()
    try:
        code = replay.run(lambda: chartlint(prog_name="chartlint", standalone_mode=False))
        gc.freeze()  # skips the collections at exit
        sys.exit(code)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(128 + signal.SIGINT)
    except ChartlintError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else str(error))
    except Exception as error:
        _fail(f"chartlint crashed: {_crash_location(error)}; please report this")


def _crash_location(error: Exception) -> str:
    """Python's own report would give exit 1, which is a verdict, and its text may quote a secret value."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__)[:-4:-1]
    places = ", from ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__} at {places}"


def _fail(message: str) -> None:
    click.echo("error: " + "\n".join(map(printable, redact(message).split("\n"))), err=True)
    sys.exit(2)
