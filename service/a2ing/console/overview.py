"""The overview: the model's report, its classes, and recent events."""

from typing import Any

from a2ing import encoders
from a2ing.console import meta
from a2ing.console.access import Access
from a2ing.console.feed import Feed
from a2ing.console.model import Derived, ModelFollower
from a2ing.messages.schemas import Event, Example

_EXAMPLES_SHOWN = 3


class Overview:
    def __init__(self, feed: Feed, model: ModelFollower, access: Access) -> None:
        self._feed = feed
        self._model = model
        self._access = access
        self._report = Derived(model, self._make_report)

    def read(self) -> dict[str, Any]:
        model = self._model.current
        with self._feed.lock:
            events = [self._event(event) for event in reversed(self._feed.events)]
        with self._model.store() as store:
            labels = len(store.labels)
        pinned = model.learner.settings
        fields = encoders.parse_fields(pinned.fields) if pinned.fields else []
        return {
            "classes": sorted(model.classes.items()),
            "labels": labels,
            "report": self._report.get(),
            "target_accuracy": model.settings.target_accuracy,
            "events": events,
            "input": {
                "reads": encoders.reads(pinned.encoder),
                "dimension": model.dimension,
                "fields": [field.path for field in fields],
            },
        }

    def _make_report(self) -> dict[str, Any] | None:
        with self._model.learner() as model:
            if (report := model.learner.report()) is None:
                return None
        return report._asdict() | {"classes": [each._asdict() for each in report.classes]}

    def _event(self, event: Event) -> dict[str, Any]:
        examples = map(self._example, event.examples[:_EXAMPLES_SHOWN])
        return {
            "event_id": event.event_id,
            "type": event.type,
            "at": event.at,
            "label": event.label,
            "records": event.records,
            "examples": [each for each in examples if each["parts"]],
        }

    def _example(self, example: Example) -> dict[str, Any]:
        request = self._feed.requests.get(example.request_id or "")
        shown, record = request.meta_and_record() if request else (example.meta, None)
        parts = meta.parts(shown, record, self._access)
        return {"id": str(example.id), "parts": meta.in_brief(parts)}
