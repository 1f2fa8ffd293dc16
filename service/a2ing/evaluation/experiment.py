"""Run several methods over several seeds of one layout."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from a2ing.errors import UserError
from a2ing.evaluation import layouts
from a2ing.evaluation.detection import DetectionRun, run_detection
from a2ing.evaluation.interface import Features, Labels, Model, Progress, no_progress
from a2ing.evaluation.models import make_model
from a2ing.evaluation.scores import Scores
from a2ing.evaluation.stream import StreamRun, run_stream

Run = StreamRun | DetectionRun
Layout = layouts.StreamLayout | layouts.DetectionLayout
ModelFactory = Callable[[str, float, int], Model]

LAYOUTS = ("evolving", "detection", "ordered", "repeats", "small-class", "rounds", "ordered-rounds")


@dataclass(frozen=True)
class Conditions:
    """What every method faces. With no `batch_size`, a stream comes singly and a probe in 200s."""

    layout: str = "evolving"
    label_budget: float = 0.1
    batch_size: int | None = None
    delay: int = 0
    noise: float = 0.0
    novel_share: float = 0.5

    def __post_init__(self) -> None:
        if self.layout not in LAYOUTS:
            raise UserError(f"unknown layout {self.layout!r}; choose from {', '.join(LAYOUTS)}")
        for name in ("label_budget", "noise", "novel_share"):
            if not 0 <= getattr(self, name) <= 1:
                raise UserError(f"the {name.replace('_', ' ')} must be between 0 and 1")
        if self.delay < 0 or self.rows_at_a_time < 1:
            raise UserError("the delay must be 0 or more, and the batch size 1 or more")
        if self.layout == "detection" and self.delay:
            raise UserError("the detection layout gives no answers during its probe to delay")

    @property
    def rows_at_a_time(self) -> int:
        if self.batch_size is not None:
            return self.batch_size
        return 200 if self.layout == "detection" else 1

    def arrange(self, y: Labels, seed: int) -> Layout:
        match self.layout:
            case "evolving":
                return layouts.evolving(y, seed)
            case "detection":
                return layouts.detection(y, seed, self.novel_share)
            case "ordered":
                return layouts.ordered(y)
            case "repeats":
                return layouts.repeats(y, seed)
            case "small-class":
                return layouts.small_class(y, seed)
            case _:
                return layouts.rounds(y, seed, shuffle=self.layout == "rounds")


def evaluate(
    X: Features,
    y: Labels,
    methods: Iterable[str] = ("a2ing",),
    conditions: Conditions | None = None,
    seeds: Sequence[int] = (0, 1, 2),
    *,
    factory: ModelFactory = make_model,
    progress: Progress = no_progress,
) -> dict[str, list[Run]]:
    """Return each method's runs, one per seed. `y` holds one label, as text, per row of `X`."""
    conditions = conditions or Conditions()
    if X.shape[0] != len(y) or not len(y):
        raise UserError(f"need one label for each row, but got {len(y)} for {X.shape[0]} rows")
    results: dict[str, list[Run]] = {method: [] for method in methods}
    for method in results:
        # A misspelt name should fail now, not after the methods before it have run.
        factory(method, conditions.label_budget, 0)
    for seed in seeds:
        layout = conditions.arrange(y, seed)
        for method, runs in results.items():
            model = factory(method, conditions.label_budget, seed)
            runs.append(_run(model, X, y, layout, conditions, seed, progress))
    return results


def mean_scores(runs: Sequence[Run]) -> Scores:
    """Average each score over the runs in which it is defined."""
    means: Scores = {}
    for name in runs[0].scores:
        values = defined_values(runs, name)
        means[name] = float(np.mean(values)) if values else None
    return means


def defined_values(runs: Sequence[Run], score: str) -> list[float]:
    return [value for run in runs if (value := run.scores[score]) is not None]


def _run(
    model: Model,
    X: Features,
    y: Labels,
    layout: Layout,
    conditions: Conditions,
    seed: int,
    progress: Progress,
) -> Run:
    size, noise = conditions.rows_at_a_time, conditions.noise
    if isinstance(layout, layouts.DetectionLayout):
        return run_detection(
            model, X, y, layout, batch_size=size, noise=noise, seed=seed, progress=progress
        )
    return run_stream(
        model,
        X,
        y,
        layout,
        batch_size=size,
        delay=conditions.delay,
        noise=noise,
        seed=seed,
        reveal_all=conditions.layout.endswith("rounds"),
        progress=progress,
    )
