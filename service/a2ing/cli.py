"""The `a2ing` command. Subcommands load on demand, so each needs only its own extra."""

import importlib
import os
import signal
from typing import Any

import click

from a2ing.errors import Unavailable, UserError

# name: (module in a2ing.commands, the extra that it needs, summary)
COMMANDS = {
    "serve": ("serve", None, "Run the service."),
    "demo": ("demo", "demo", "Watch the service learn handwritten digits."),
    "console": ("console", None, "Answer label requests in a web page."),
    "send": ("send", "files", "Produce a file's rows as features or labelled examples."),
    "run": ("run", "files", "Classify a file without Kafka."),
    "evaluate": ("evaluate", "evaluate", "Measure methods on a labelled file."),
    "doctor": ("doctor", None, "Check that Kafka and the input suit the service."),
    "status": ("status", None, "Show a deployment's accuracy, classes, requests and lag."),
    "explain": ("explain", None, "Show why a record gets its prediction."),
    "labels": ("labels", None, "List the labels in force."),
    "revert": ("revert", None, "Undo the answers, renames and merges of a period."),
    "export": ("export", None, "Save a deployment's model and answers to a file."),
    "import": ("import_", None, "Load a saved model into a deployment."),
    "rebuild": ("rebuild", None, "Make a new model from the stored labels."),
    "schema": ("schema", None, "Print the JSON Schema of a topic's messages."),
}
_LONG_RUNNING = ("serve", "console")


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, _, summary) in COMMANDS.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, extra, _ = COMMANDS[cmd_name]
        if cmd_name in _LONG_RUNNING or os.getpid() == 1:
            # Until the command sets its own. A container's first process would ignore the signal.
            status = 0 if cmd_name in _LONG_RUNNING else 128 + signal.SIGTERM
            signal.signal(signal.SIGTERM, lambda *_: os._exit(status))
        try:
            command: click.Command = importlib.import_module(f"a2ing.commands.{module}").command
        except ModuleNotFoundError as error:
            if extra is None:
                raise
            raise click.ClickException(
                f"`a2ing {cmd_name}` needs the package {error.name}. Install a2ing with its "
                f"`{extra}` extra; in a clone: pip install '.[{extra}]'"
            ) from error
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (UserError, Unavailable, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=LazyGroup, context_settings={"show_default": True, "max_content_width": 100})
@click.version_option(package_name="a2ing")
def main() -> None:
    """Classify a stream, notice new classes, and learn from as few labels as possible."""
