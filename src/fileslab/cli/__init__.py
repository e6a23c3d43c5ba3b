"""The command line: arguments and exit codes. Each command imports only what it needs."""

import atexit
import gc
import io
import math
import signal
import sys
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

import click

from fileslab import __version__
from fileslab.cli import author_commands, learner_commands


class _CommandGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        from fileslab.cli.common import handle_user_errors

        with handle_user_errors():
            return super().invoke(ctx)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_CommandGroup,
    commands=[*learner_commands.COMMANDS, *author_commands.COMMANDS],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="fileslab")
@click.pass_context
def program(context: click.Context) -> None:
    """A hands-on DuckDB course, and the runner that keeps it true.

    NAME is a script's stem, its path or its number: 04 selects every 04-*.
    """
    if not context.invoked_subcommand:
        from fileslab.cli.welcome import print_welcome

        print_welcome()


def _create_signal_handler() -> Callable[[int, FrameType | None], None]:
    """Return a signal handler that raises, so that workers and temporary files are cleaned up."""
    last_signal_time = -math.inf

    def handle_signal(signal_number: int, frame: FrameType | None) -> None:
        nonlocal last_signal_time
        # Ignore repeats within a second, so that a held-down Ctrl-C cannot interrupt the cleanup.
        if time.monotonic() - last_signal_time > 1:
            last_signal_time = time.monotonic()
            raise (
                KeyboardInterrupt
                if signal_number == signal.SIGINT
                else SystemExit(128 + signal_number)
            )

    return handle_signal


def main() -> None:
    # Garbage collection during imports or at exit only costs time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    handler = _create_signal_handler()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if (signal_number := getattr(signal, name, None)) and signal.getsignal(
            signal_number
        ) != signal.SIG_IGN:
            signal.signal(signal_number, handler)
    program(prog_name="fileslab", windows_expand_args=False)
