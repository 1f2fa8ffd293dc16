"""Progress bars for the commands that the service's image has, which lacks the `files` extra."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import click

from a2ing.worker.store_reader import Progress

_STEPS = 200


@contextlib.contextmanager
def progress_bars() -> Iterator[Progress]:
    """One bar after another, on standard error, if that is a terminal."""
    bar: Any = None
    with contextlib.ExitStack() as shown:

        def report(activity: str, done: float) -> None:
            nonlocal bar
            if bar is None or bar.label != activity:
                shown.close()
                hidden = not sys.stderr.isatty()
                bar = click.progressbar(
                    length=_STEPS, label=activity, file=sys.stderr, hidden=hidden
                )
                shown.enter_context(bar)
            if (steps := int(done * _STEPS) - bar.pos) > 0:
                bar.update(steps)

        yield report
