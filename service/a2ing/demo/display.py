"""The demo on the screen: live progress on standard error, the result on standard output."""

import contextlib
from collections.abc import Callable, Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from a2ing.demo.tally import RECENT_RECORDS, Tally

_LINE_EVERY = 300
_BARS = "▁▂▃▄▅▆▇█"
_BAR_COUNT = 36


@contextlib.contextmanager
def progress(screen: Console, tally: Tally) -> Iterator[Callable[[], None]]:
    """Yield a function that tells what is new. A terminal also gets a panel that updates."""
    told: set[str] = set()
    next_line = _LINE_EVERY

    def show() -> None:
        nonlocal next_line
        for row, news in sorted(_news(tally), key=lambda news: news[0]):
            if news not in told:
                told.add(news)
                screen.print(f"[dim]record {row + 1:>5,}[/]  {news}")
        if screen.is_interactive:
            live.update(_panel(tally))
        elif len(tally.right) >= next_line:
            recent = _percent(tally.accuracy(next_line - RECENT_RECORDS, next_line))
            screen.print(
                f"record {next_line:>5,}  {recent} of the last {RECENT_RECORDS} right, "
                f"{tally.labels_used} labels used"
            )
            next_line += _LINE_EVERY

    with Live(console=screen, transient=True, refresh_per_second=8) as live:
        yield show


def _news(tally: Tally) -> Iterator[tuple[int, str]]:
    for label, discovery in tally.discoveries.items():
        if discovery.appeared < tally.sent:
            yield discovery.appeared, f"the first [bold]{label}[/] enters the stream"
        if discovery.flagged is not None:
            yield discovery.flagged, f"[yellow]the service flags the digit {label} as novel[/]"
        if discovery.asked is not None:
            yield discovery.asked, f"the service asks what the digit {label} is"
        if discovery.learned is not None:
            yield discovery.learned, f"[green]the service has learned the class {label}[/]"
    if tally.digits.test_from < tally.sent:
        yield tally.digits.test_from, "the test begins: digits that the model has not seen"


def _panel(tally: Tally) -> RenderableType:
    done, total = len(tally.right), len(tally.digits)
    step = total // _BAR_COUNT
    shares = (tally.accuracy(start, start + step) for start in range(0, done - step + 1, step))
    history = "".join(_BARS[round((share or 0) * (len(_BARS) - 1))] for share in shares)
    classes = Text(" ").join(
        Text(label, "bold green" if label in tally.classes else "dim")
        for label in sorted(set(tally.digits.labels))
    )
    recent = _percent(tally.accuracy(done - RECENT_RECORDS, done))
    grid = Table.grid(padding=(0, 2))
    grid.add_row("Records", ProgressBar(total, done, _BAR_COUNT), f"{done:,} of {total:,}")
    grid.add_row("Accuracy", Text(history, "cyan"), f"{recent} of the last {RECENT_RECORDS}")
    grid.add_row("Classes", classes, f"from {tally.labels_used} labels")
    return Padding(grid, (1, 0, 0, 0))


def report(tally: Tally) -> str:
    digits, answered = tally.digits, len(tally.right)
    figures = Table.grid(padding=(0, 2))
    figures.add_column()
    figures.add_column(justify="right", style="bold")
    figures.add_row("Records answered", f"{answered:,}", f"of {tally.sent:,} sent")
    share = _percent(tally.labels_used / answered if answered else None)
    figures.add_row("Labels used", f"{tally.labels_used}", f"{share} of the records")
    figures.add_row("Classes learned", f"{len(tally.classes)}", f"of {len(set(digits.labels))}")
    whole = _percent(tally.accuracy(0, digits.test_from))
    figures.add_row("Accuracy while learning", whole, "counted from the first, empty model")
    if tested := sum(row >= digits.test_from for row in tally.right):
        final = _percent(tally.accuracy(digits.test_from, len(digits)))
        figures.add_row("Accuracy at the end", final, f"on {tested} unseen digits")

    headings = "New digit", "Appeared", "Flagged as novel", "Asked about", "Learned"
    table = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for label, discovery in tally.discoveries.items():
        if discovery.appeared < tally.sent:
            rows = discovery.flagged, discovery.asked, discovery.learned
            steps = (_step(tally, label, row) for row in rows)
            table.add_row(label, f"record {discovery.appeared + 1:,}", *steps)
    screen = Console(highlight=False)
    with screen.capture() as captured:
        screen.print(figures)
        if table.rows:
            screen.print("", table)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def _step(tally: Tally, label: str, row: int | None) -> str:
    if row is None:
        return (
            "[dim]not yet[/]"
            if tally.discoveries[label].learned is None
            else "[dim]learned first[/]"
        )
    return f"{row + 1:,} [dim]({tally.seen_by(label, row)} seen)[/]"


def _percent(share: float | None) -> str:
    return "none" if share is None else f"{share:.1%}"
