import json
from typing import Any

import click

from a2ing.commands.connection import connected
from a2ing.commands.options import MODEL, TARGET, with_settings
from a2ing.settings import Settings
from a2ing.worker.status import read_status

_CONFUSIONS_SHOWN = 5


@with_settings(MODEL, TARGET)
@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(settings: Settings, as_json: bool) -> None:
    """Show how well a deployment's model is doing, and its classes, requests and lag."""
    with connected(settings) as clients:
        status = read_status(clients)
    if as_json:
        click.echo(json.dumps(status, indent=2))
        return
    classes, report = status.pop("classes"), status.pop("report")
    for name, value in (status | {"classes": len(classes)}).items():
        shown = "-" if value is None else round(value, 3) if isinstance(value, float) else value
        _line(name.replace("_", " "), shown)
    if report:
        _print_report(report)
    else:
        _line("estimated accuracy", "- (needs 100 labels)")
    scores = {each["label"]: each for each in report["classes"]} if report else {}
    if classes:
        click.echo("\n   labels  precision  recall  class")
    # Names are quoted, so that their control characters never reach the terminal.
    for label, count in sorted(classes.items(), key=lambda item: -item[1]):
        precision, recall = (
            _percent(scores.get(label, {}).get(n)) for n in ("precision", "recall")
        )
        click.echo(f"  {count:>7}  {precision:>9}  {recall:>6}  {label!r}")
    if report and report["confusions"]:
        click.echo("\nMost confused, as a share of all records")
        for each in report["confusions"][:_CONFUSIONS_SHOWN]:
            share = _percent(each["share"])
            click.echo(f"  {share:>7}  {each['true']!r} taken for {each['predicted']!r}")


def _print_report(report: dict[str, Any]) -> None:
    accuracy, low, high = (_percent(report[name]) for name in ("accuracy", "low", "high"))
    _line("estimated accuracy", f"{accuracy} ({low} to {high})")
    _line("sure predictions", _percent(report["sure_share"]))
    _line("accuracy when sure", _percent(report["sure_accuracy"]))
    _line(
        "more labels help", {True: "yes", False: "not measurably", None: "-"}[report["improving"]]
    )


def _line(name: str, value: object) -> None:
    click.echo(f"{name:<24}{value}")


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
