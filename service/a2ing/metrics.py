"""Every Prometheus series that a worker exports. No label value comes from a message."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from a2ing.settings import TOPIC_ROLES

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.5, 1, 2.5, 10, 60, 300, 3600)

# name: (help, label name, its values). Counted only once their transaction has committed.
_COUNTERS: dict[str, tuple[str, str, tuple[str, ...]]] = {
    "records": ("Records classified.", "", ()),
    "novel_records": ("Records judged to be of no known class.", "", ()),
    "sure_records": ("Records whose prediction can be acted on.", "", ()),
    "junk_records": ("Records like those that were called junk.", "", ()),
    "samples": ("Unlabelled records that the graph wanted.", "outcome", ("sent", "shed")),
    "label_requests": ("Labels asked for.", "reason", ("novel", "uncertain", "random")),
    "answers": (
        "Valid messages on the labels topic.",
        "kind",
        ("answer", "example", "junk", "skip", "retraction", "rename"),
    ),
    "released_requests": (
        "Requests that gave up their slot.",
        "cause",
        ("expired", "ignored", "outbid"),
    ),
    "dead_letters": ("Inputs refused.", "source", ("features", "labels")),
    "events": ("Events emitted.", "type", ("class_suspected", "class_learned")),
    "transactions": ("Transactions ended.", "outcome", ("committed", "failed")),
    "skipped_offsets": (
        "Input offsets that were never read.",
        "cause",
        ("deleted", "recreated", "latest"),
    ),
    "recreated_topics": ("Topics found deleted and made again.", "topic", TOPIC_ROLES),
    "checkpoints": ("Checkpoints attempted by this worker.", "outcome", ("written", "failed")),
    "truncations": ("Attempts to delete the logs' old part.", "outcome", ("done", "failed")),
    "model_reloads": ("Times that this worker swapped its model for a checkpoint.", "", ()),
    "journal_bytes": ("Bytes of journal applied.", "", ()),
    "journal_apply_seconds": ("Time spent applying the journal.", "", ()),
}


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._counters: dict[tuple[str, str], Counter] = {}
        for name, (text, label, values) in _COUNTERS.items():
            counter = Counter(f"a2ing_{name}", text, [label] if label else [], registry=registry)
            children = {value: counter.labels(value) for value in values} or {"": counter}
            self._counters |= {(name, value): child for value, child in children.items()}

        def gauge(name: str, text: str) -> Gauge:
            return Gauge(f"a2ing_{name}", text, registry=registry)

        def histogram(name: str, text: str) -> Histogram:
            return Histogram(f"a2ing_{name}", text, buckets=_SECONDS, registry=registry)

        self.ready = gauge("ready", "1 while the model is restored and this worker can serve.")
        self.keeper = gauge("keeper", "1 on the worker that writes checkpoints and events.")
        self.partitions = gauge("assigned_partitions", "Feature partitions of this worker.")
        self.holding = gauge("features_held", "1 while features wait for labels.")
        self.consumer_lag = gauge("consumer_lag_records", "Unread features of this worker.")
        self.label_lag = gauge("label_lag_records", "Unread labels of this worker.")
        self.journal_lag = gauge("journal_lag_records", "Journal offsets not yet applied.")
        self.journal_position = gauge("journal_position", "The next journal offset to apply.")
        self.pending = gauge("pending_requests", "Unanswered requests, over all replicas.")
        self.max_pending = gauge("max_pending_requests", "The ceiling on unanswered requests.")
        self.oldest_pending = gauge("oldest_request_age_seconds", "Age of the oldest of them.")
        self.nodes = gauge("nodes", "Nodes in the graph.")
        self.classes = gauge("classes", "Known classes.")
        self.radius = gauge("radius", "Radius of the space that one node covers.")
        self.model_version = gauge("model_version", "Journal position of the last model change.")
        self.live_accuracy = gauge("live_accuracy", "Accuracy on random requests; NaN if too few.")
        self.accuracy = gauge("accuracy", "Estimated accuracy; NaN below 100 labels.")
        self.accuracy_low = gauge("accuracy_low", "The lower end of that estimate's interval.")
        self.accuracy_high = gauge("accuracy_high", "The upper end of that estimate's interval.")
        self.sure_share = gauge("sure_share", "Estimated share of predictions that are sure.")
        self.sure_accuracy = gauge("sure_accuracy", "Estimated accuracy of the sure predictions.")
        self.target_accuracy = gauge("target_accuracy", "The setting of that name.")
        self.model_replicas = gauge(
            "model_replicas", "In-sync replicas of the weakest internal topic."
        )
        self.wanted_model_replicas = gauge("wanted_model_replicas", "How many it should have.")
        self.checkpoint_age = gauge("checkpoint_age_seconds", "Age of the newest checkpoint.")
        self.checkpoint_size = gauge("checkpoint_size_bytes", "Size of the newest checkpoint.")
        self.checkpoint_interval = gauge("checkpoint_interval_seconds", "The setting of that name.")
        self.unsaved_age = gauge(
            "unsaved_changes_age_seconds", "How long a change has waited for a checkpoint, or 0."
        )
        self.output_blocked = gauge(
            "output_blocked_seconds", "How long one open transaction has held readers up, or 0."
        )
        self.commit_latency = histogram("commit_latency_seconds", "Time to commit a transaction.")
        self.end_to_end_latency = histogram(
            "end_to_end_latency_seconds",
            "From a record's timestamp to its committed prediction; one record in 100 is sampled.",
        )

    def count(self, name: str, label: str = "", amount: float = 1) -> None:
        self._counters[name, label].inc(amount)
