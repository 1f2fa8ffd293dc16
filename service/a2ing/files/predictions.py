"""Write predictions as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import numpy as np

from a2ing.files.cells import is_number
from a2ing.learning import Judgement

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")  # noqa: RUF001
_SHARE_STEPS = 10_000


class PredictionWriter:
    """Writes UTF-8 whatever the locale, and the header only once there is a row."""

    def __init__(self, output: BinaryIO) -> None:
        self._output = output
        self._written = 0
        # Looking a share up is several times faster than formatting it.
        self._shares = np.array([str(n / _SHARE_STEPS) for n in range(_SHARE_STEPS + 1)], object)

    def write(
        self, ids: Sequence[str], result: Judgement, model_version: int, texts: Sequence[str] | None
    ) -> None:
        labels = result.label.tolist()
        shown = {label: as_text(label) for label in set(labels) if label is not None}
        asked = {row: f"row-{self._written + row}" for row in np.flatnonzero(result.ask).tolist()}
        columns: dict[str, Iterable[object]] = {
            "id": map(as_text, ids),
            "label": map(shown.get, labels),
            "confidence": self._format(result.confidence),
            "novel": _truths(result.novel),
            "novelty": self._format(result.novelty),
            "cluster": [cluster or None for cluster in result.cluster.tolist()],
            "request_id": map(asked.get, range(len(ids))),
            "model_version": [str(model_version)] * len(ids),
            "sure": _truths(result.sure),
            "junk": _truths(result.junk),
        }
        if texts is not None:
            columns["text"] = map(as_text, texts)
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        if not self._written:
            writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))
        self._output.write(text.getvalue().encode())
        self._written += len(ids)

    def _format(self, shares: np.typing.NDArray[np.floating]) -> list[str]:
        texts: list[str] = self._shares[np.rint(shares * _SHARE_STEPS).astype(int)].tolist()
        return texts


def _truths(mask: np.typing.NDArray[np.bool_]) -> list[str]:
    return ["true" if each else "false" for each in mask.tolist()]


def as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    # The csv module would leave a lone carriage return unquoted, and so start a new row.
    cell = cell.replace("\r", "\n")
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) and not is_number(cell) else cell
