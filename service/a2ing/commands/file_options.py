"""The FILE argument and the options of every command that reads one."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

from a2ing import encoders
from a2ing.files import FORMATS, Layout, Source
from a2ing.learning import normalise_label

_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}


def _delimiter(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    delimiter = _NAMED_DELIMITERS.get(text, text)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise click.BadParameter("give one character, `tab` or `space`")
    return delimiter


def _encoding(context: click.Context, option: click.Parameter, name: str) -> str:
    try:
        is_utf8 = "é".encode(name, "replace") == "é".encode()
    except LookupError as error:
        raise click.BadParameter(str(error)) from error
    return Source.encoding if is_utf8 else name


def _comma_list(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    return tuple(text.split(",")) if text else ()


_PARAMETERS = [
    click.argument(
        "path",
        metavar="FILE",
        type=click.Path(exists=True, allow_dash=True, path_type=Path),
    ),
    click.option(
        "--label-column",
        metavar="COLUMN",
        help="Where the labels are. A COLUMN is a name, a position from 0, `first` or `last`.",
    ),
    click.option("--label", metavar="NAME", help="Give every record this label."),
    click.option(
        "--exact-labels",
        is_flag=True,
        help="Labels that differ only in letter case or spacing are different classes.",
    ),
    click.option(
        "--text-column", metavar="COLUMN", help="Where the text is, for an encoder that reads text."
    ),
    click.option("--id-column", metavar="COLUMN", help="Where the ids are, if not in `id`."),
    click.option(
        "--meta-column",
        "meta_columns",
        metavar="COLUMN",
        multiple=True,
        help="Shown to the person who labels, in place of `meta`. Repeatable.",
    ),
    click.option(
        "--ignore-column",
        "ignore_columns",
        metavar="COLUMN",
        multiple=True,
        help="Not a feature. Repeatable.",
    ),
    click.option(
        "--feature-columns",
        metavar="A,B,FROM:TO",
        callback=_comma_list,
        help="Exactly these features, in this order. A range includes both ends.",
    ),
    click.option("--file-format", type=click.Choice(FORMATS), help="[default: by content]"),
    click.option(
        "--delimiter",
        metavar="CHARACTER",
        callback=_delimiter,
        help="CSV: a character, `tab`, or `space` for any white space.  [default: by content]",
    ),
    click.option(
        "--header/--no-header",
        default=None,
        help="CSV: whether the first row names the columns.  [default: by content]",
    ),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="CSV: decimal mark.  [default: by content]"
    ),
    click.option(
        "--skip-rows", type=click.IntRange(0), default=0, help="Text: lines to pass over first."
    ),
    click.option("--encoding", default="utf-8", callback=_encoding, help="Text: its encoding."),
    click.option(
        "--first-index",
        type=click.IntRange(0, 1),
        help="svmlight: index of the first feature.  [default: by content]",
    ),
]

encoder_option = click.option(
    "--encoder",
    metavar="NAME",
    help="For a new model: `vector`, `words`, `fields`, or the Hugging Face name or folder of a "
    "sentence model.  [default: vector]",
)
fields_option = click.option(
    "--fields",
    metavar="A,B:category",
    help="For a new model with --encoder fields: what it reads.  [default: the file's columns]",
)


def new_layout(settings: Mapping[str, Any]) -> Layout:
    """What a model with these settings, of which any may be absent or None, reads."""
    encoder, fields = settings.get("encoder") or "vector", settings.get("fields")
    # A sentence model is left until it is needed, which for `send` is never.
    if fields or (encoder != "fields" and "/" not in encoder):
        fields = encoders.load(encoder, fields, settings.get("dimension")).fields
    return Layout(settings.get("dimension"), encoder=encoder, fields=fields)


def file_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add FILE and the options that describe it. The command gets them as one `source`."""

    @functools.wraps(function)
    def with_source(*arguments: Any, **options: Any) -> Any:
        fields = {field.name: options.pop(field.name) for field in dataclasses.fields(Source)}
        if fields["label"] is not None:
            fields["label"] = normalise_label(fields["label"])
            if fields["label_column"] is not None:
                raise click.UsageError("give either --label or --label-column")
        return function(*arguments, source=Source(**fields), **options)

    decorated: Callable[..., Any] = with_source
    for parameter in reversed(_PARAMETERS):
        decorated = parameter(decorated)
    return decorated
