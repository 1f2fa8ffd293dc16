import functools
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from a2ing.commands.connection import connected
from a2ing.commands.options import MODEL, with_settings
from a2ing.commands.progress import progress_bars
from a2ing.commands.times import iso_8601
from a2ing.files import label_table
from a2ing.learning import normalise_label
from a2ing.settings import Settings
from a2ing.worker.replacing import catch_up_if_readable
from a2ing.worker.replica import Replica
from a2ing.worker.store_reader import StoreReader


@with_settings(MODEL)
@click.command("labels")
@click.option("--class", "label", help="Only labels of this class.")
@click.option("--by", help="Only labels that this person or program gave.")
@click.option(
    "--since",
    type=iso_8601,
    metavar="TIME",
    help="Only labels given at this time or later (ISO 8601).",
)
@click.option("--until", type=iso_8601, metavar="TIME", help="Only labels given before this time.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write to this .jsonl, .csv or .parquet file.",
)
def command(
    settings: Settings,
    label: str | None,
    by: str | None,
    since: float | None,
    until: float | None,
    output: Path | None,
) -> None:
    """List every label in force, oldest first, with its record, who gave it and when.

    `a2ing send`, `run` and `evaluate` read the result.
    """
    label = None if label is None else normalise_label(label)
    write = output and label_table.writer_for(output)
    with (
        connected(settings) as clients,
        StoreReader(clients) as reader,
        progress_bars() as progress,
    ):
        store = reader.catch_up(progress) if write else reader.catch_up()
        chosen = list(store.search(label, by, since, until))

        @functools.cache
        def dimension() -> int | None:
            with Replica(clients) as replica:
                catch_up_if_readable(replica)  # labels can be listed even if the model is lost
                state = replica.state
            return state.dimension if state and not state.encoding else None

        def rows() -> Iterator[label_table.Row]:
            for done, answer in enumerate(reader.answers(chosen), 1):
                if write:
                    progress("Writing labels", done / len(chosen))
                yield label_table.row_of(store.labels[answer.key], answer, dimension)

        if write:
            write(rows)
        else:
            label_table.write_json_lines(rows, sys.stdout.buffer)
    if output:
        click.echo(f"Wrote {len(chosen)} labels to {output}.", err=True)
