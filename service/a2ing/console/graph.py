"""The picture of the graph, and the records that belong to a place in it."""

import itertools
from collections import deque
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from scipy.spatial.distance import cdist

from a2ing.console import drawing, meta
from a2ing.console.access import Access
from a2ing.console.feed import Feed
from a2ing.console.labels import LabelBrowser
from a2ing.console.model import Derived, ModelFollower
from a2ing.console.requests import QueuedRequest
from a2ing.errors import UserError
from a2ing.learning.arrays import Floats
from a2ing.messages import vectors

MAX_LABELLED = 350
MAX_REGIONS = 200
_MAX_EDGES = 3000
_REDRAW_SECONDS = 10
_PICTURES_KEPT = 3
_REQUESTS_SEARCHED = 500
_REQUESTS_SHOWN = 20


class Node(Struct):
    """`records` is 0 for a labelled node. Else `label` is what the model takes them for."""

    id: int
    x: float
    y: float
    label: str | None
    records: int
    cluster: str | None


class ChosenNode(Struct):
    version: int
    node: Annotated[int, Meta(ge=0)]


@dataclass(frozen=True)
class _Picture:
    version: int
    nodes: list[Node]
    edges: list[list[int]]
    total: int
    cluster_sizes: dict[str, int]  # in records, of the nodes that are left out too
    points: Floats


class Graph:
    def __init__(
        self, feed: Feed, model: ModelFollower, labels: LabelBrowser, access: Access
    ) -> None:
        self._feed = feed
        self._model = model
        self._labels = labels
        self._access = access
        self._newest = Derived(model, self._draw, _REDRAW_SECONDS)
        self._recent: deque[_Picture] = deque(maxlen=_PICTURES_KEPT)

    def picture(self) -> dict[str, Any]:
        picture = self._newest.get()
        return {name: value for name, value in vars(picture).items() if name != "points"}

    def region(self, place: ChosenNode) -> dict[str, Any]:
        """The open requests that belong to a node, and the labelled records nearest to it."""
        model = self._model.current
        picture = {each.version: each for each in list(self._recent)}.get(place.version)
        if picture is None or place.node >= len(picture.nodes):
            raise UserError("the graph has been drawn again; close this and click again")
        [explanation] = model.explain(vectors.unstack(picture.points[[place.node]]))
        requests = self._requests_at(picture, place.node)[:_REQUESTS_SHOWN]
        return {
            "candidates": self._labels.candidates(explanation),
            "requests": [
                {
                    "request_id": each.request_id,
                    "id": str(each.id),
                    "parts": meta.in_brief(meta.parts(*each.meta_and_record(), self._access)),
                }
                for each in requests
            ],
        }

    def _requests_at(self, picture: _Picture, node: int) -> list[QueuedRequest]:
        with self._feed.lock:
            requests = list(reversed(self._feed.requests.open.values()))
        cluster, dimension = picture.nodes[node].cluster, picture.points.shape[1]
        # A request may be older than its cluster, so it also belongs where its vector lies.
        nodes = {n for n, each in enumerate(picture.nodes) if cluster and each.cluster == cluster}
        nodes.add(node)
        usable = [
            (each, vector)
            for each in itertools.islice(requests, _REQUESTS_SEARCHED)
            if (vector := each.vector(dimension)) is not None
        ]
        if not usable:
            return []
        matrix = vectors.stack([vector for _, vector in usable], dimension)
        nearest = cdist(_dense(matrix), picture.points, "sqeuclidean").argmin(axis=1)
        near = {each.request_id for (each, _), n in zip(usable, nearest, strict=True) if n in nodes}
        return [
            each for each in requests if each.request_id in near or str(each.cluster) == cluster
        ]

    def _draw(self) -> _Picture:
        with self._model.learner() as model:
            labelled, labels, edges = model.learner.graph()
            regions, counts, guesses, clusters = model.learner.regions()
        kept = drawing.sample(labels.tolist(), MAX_LABELLED)
        by_size = np.argsort(-counts, kind="stable")
        groups = [clusters[row] or guesses[row] for row in by_size]
        shown = by_size[drawing.sample(groups, MAX_REGIONS)]
        points = np.vstack([labelled[kept], regions[shown]]).reshape(-1, model.dimension)
        facts = [(labels[row], 0, None) for row in kept] + [
            (
                guesses[row],
                max(1, round(counts[row])),
                str(clusters[row]) if clusters[row] else None,
            )
            for row in shown
        ]
        places = drawing.lay_out(points).round(4).tolist()
        nodes = [Node(id, x, y, *facts[id]) for id, (x, y) in enumerate(places)]
        renumbered = np.full(len(labelled), -1)
        renumbered[kept] = np.arange(len(kept))
        pairs = renumbered[edges]
        pairs = pairs[(pairs >= 0).all(axis=1)][:_MAX_EDGES]
        total = len(labelled) + len(regions)
        sizes = {str(id): round(counts[clusters == id].sum()) for id in set(clusters) - {0}}
        picture = _Picture(
            model.version, nodes, pairs.tolist(), total, sizes, points.astype(np.float32)
        )
        self._recent.append(picture)
        return picture


def _dense(matrix: Any) -> Any:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
