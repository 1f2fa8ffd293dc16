"""A progress bar on standard error, where that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(activity: str | None) -> Iterator[Callable[[float, int], None]]:
    """Give a function that takes the share done and the number of records so far."""
    if activity is None or not sys.stderr.isatty():
        yield lambda done, records: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(
        *Progress.get_default_columns(),
        "{task.fields[records]:,} records",
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as progress:
        task = progress.add_task(activity, total=1.0, records=0)
        yield lambda done, records: progress.update(task, completed=done, records=records)
