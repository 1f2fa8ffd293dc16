"""Choose the records whose labels are worth most."""

import numpy as np

from a2ing.learning.arrays import NO_ROWS, Bools, Floats, Ints, closeness, find
from a2ing.learning.inputs import Vectors, fingerprints
from a2ing.learning.model.graph import EDGES, shortest_edges
from a2ing.learning.model.snapshot import MOST_DOUBTFUL, Snapshot
from a2ing.learning.model.spreading import edge_weights, scarcity
from a2ing.learning.results import NOVEL, RANDOM, UNCERTAIN
from a2ing.learning.stream.parts import Allowance, Buffer, Choice, Novelty

# Shares of the label budget.
AUDIT_SHARE = 0.05  # asked at random: for the live accuracy, and to notice drift
PROBE_SHARE = 0.25  # asked of confident rows, while their class is suspected of drift
IDLE_SHARE = 0.15  # asked by value when no credit is saved
RESERVE = 60  # records: each so many's worth of saved credit adds one whole budget to that

CERTAIN = 0.75  # a margin beyond which no label is worth asking for
NOVICE = 50  # with fewer labels, a model's certainty means little
ALIKE = 0.85  # a row's value is multiplied by this for each open request that is like it
JUNK = 0.3  # and by this if it seems to be junk
AUDIT_VALUE = 0.5
SPARE_CREDIT = 20
REPEAT_AUDITS = 0.1  # how often an answered vector is audited, beside any other
NOVEL_BONUS = 0.1
GRAPH_SHARE = 0.6  # of a row's value, at most: the graph overlooks a class that is spread thin
HUB_POWER = 0.3
COMPANY_POWER = 0.08
SHORTLIST = 32  # rows, at least, whose value is worked out


def choose(buffer: Buffer, novelty: Novelty, allowance: Allowance) -> Choice:
    """Audits first, then the rows whose value is high beside that of recent ones."""
    if not allowance.asks:
        return Choice()
    if allowance.least_value >= 1 and not _unrequested(buffer, novelty, allowance):
        return Choice()
    checks, audits = _checks(buffer, allowance) if allowance.known_asks else (NO_ROWS, 0)
    values = _values(buffer, novelty, allowance, checks)
    rows = (values >= _cut(values, allowance)).nonzero()[0]
    rows = np.concatenate([checks, rows[np.argsort(-values[rows], kind="stable")]])
    reasons = np.where(novelty.novel[rows], NOVEL, UNCERTAIN)
    reasons[:audits] = RANDOM
    worth = values[rows]
    worth[: len(checks)] = AUDIT_VALUE
    order = np.argsort(worth <= 1, kind="stable")  # a suspected class comes before all else
    known = reasons[order] != NOVEL
    order = order[~known | (known.cumsum() <= allowance.known_asks)][: allowance.asks]
    return Choice(rows[order], reasons[order], worth[order], NO_ROWS, values)


def first_choice(
    snapshot: Snapshot, vectors: Vectors, points: Floats, allowance: Allowance
) -> Choice:
    """With no label yet, pick the rows that best stand for those which no request stands for."""
    rows = np.arange(len(points))
    rows = rows[_unasked(snapshot, allowance, fingerprints(vectors))]
    if not (len(rows) and allowance.asks):
        return Choice()
    centre = np.median(points, axis=0)
    asked = np.concatenate([snapshot.asked.open.points, allowance.unconfirmed.points]) - centre
    points = points[rows] - centre
    between = closeness(points, points)
    cover = closeness(points, asked).max(axis=1) if len(asked) else 2 * between.min(axis=1) - 1e-30
    scale = max(-float(between.mean()), -float(cover.mean()), 1e-30)
    chosen: list[int] = []
    values = []
    for _ in range(min(allowance.asks, len(points))):
        gains = np.maximum(between - cover, 0).sum(axis=1, dtype=np.float64)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        values.append(abs(cover[best]) / (abs(cover[best]) + scale))
        cover = np.maximum(cover, between[best])
    return Choice(rows[chosen], np.full(len(chosen), NOVEL), np.array(values, np.float32))


def _cut(values: Floats, allowance: Allowance) -> float:
    """The value to ask above. It falls as credit builds up, which leaves a reserve."""
    reserve = min(max(RESERVE * allowance.rate, 3), 10)
    pace = min(IDLE_SHARE + allowance.credit / reserve, reserve)
    share = min(1.0, allowance.rate * pace)
    ordered = np.concatenate([allowance.recent_values, values])
    rank = int((1 - share) * (len(ordered) - 1))
    ordered.partition(rank)
    return min(max(float(ordered[rank]), 1e-9), 1)


def _values(buffer: Buffer, novelty: Novelty, allowance: Allowance, taken: Ints) -> Floats:
    """A label's worth is the doubt that it would end: the row's own, and that of those near it."""
    fit, reading, labels = buffer.fit, buffer.reading, len(buffer.fit.keys)
    doubt = np.clip(1 - reading.margin, 0.01, 1, dtype=np.float32)
    doubt[novelty.novel] = np.minimum(
        np.maximum(doubt[novelty.novel], 1 - CERTAIN) + NOVEL_BONUS, 1
    )
    doubt[reading.best == fit.junk] *= JUNK
    wanted = doubt > (0 if labels < NOVICE else 1 - CERTAIN)
    wanted &= (doubt > allowance.least_value) | (novelty.cluster > 0)
    wanted[taken] = False
    rows = (wanted if allowance.known_asks else wanted & novelty.novel).nonzero()[0]
    values = np.zeros(len(doubt), np.float32)
    if not len(rows):
        return values
    prints = fingerprints(buffer.vectors[rows])
    copies = np.zeros(len(doubt), np.int64)
    _, firsts, counts = np.unique(prints, return_index=True, return_counts=True)
    copies[rows[firsts]] = counts
    rows = rows[_unasked(buffer.snapshot, allowance, prints) & ~fit.answered(prints)]
    order = np.argsort(-(doubt[rows] + (novelty.cluster[rows] > 0)), kind="stable")
    if not len(rows := rows[order[: max(SHORTLIST, 2 * allowance.asks)]]):
        return values
    doubtful = closeness(reading.positions[rows], fit.doubtful) > -reading.gap[rows, None]
    company = (1 + np.count_nonzero(doubtful, axis=1)) / (1 + MOST_DOUBTFUL)
    worth = doubt[rows] * company**COMPANY_POWER
    if weight := GRAPH_SHARE * scarcity(len(fit.nodes), labels):
        worth = worth ** (1 - weight) * _need(buffer, rows) ** weight
    order = np.argsort(-worth, kind="stable")
    rows, worth = rows[order], worth[order]
    asked = buffer.snapshot.request_positions
    if len(allowance.unconfirmed.points):
        asked = np.concatenate([asked, fit.scorer.embed(allowance.unconfirmed.points)])
    values[rows] = worth * ALIKE ** _alike(reading.positions[rows], reading.gap[rows], asked)
    if fit.repeat_share > 0.5:
        # Where most records repeat, one label settles all the repeats that are still to come.
        values[rows[(copies[rows] > 1) | (allowance.credit >= 5)]] = 1
    # Each suspected class gets one request, whatever else is waiting.
    for cluster in _unrequested(buffer, novelty, allowance):
        values[rows[novelty.cluster[rows] == cluster][:1]] += 1
    return values


def _unrequested(buffer: Buffer, novelty: Novelty, allowance: Allowance) -> set[int]:
    """The buffer's clusters that have no open request."""
    clusters = set(novelty.cluster[novelty.cluster > 0].tolist())
    if clusters:
        clusters -= buffer.snapshot.requested_clusters
    if clusters and len(points := allowance.unconfirmed.points):
        clusters -= set(buffer.fit.regions.clusters(buffer.fit.scorer.embed(points)).tolist())
    return clusters


def _need(buffer: Buffer, rows: Ints) -> Floats:
    """The need of each row's neighbours, and more for a row that many have as a neighbour."""
    fit = buffer.fit
    squared = -closeness(buffer.reading.positions[rows], fit.positions)
    nodes, gaps = shortest_edges(squared)
    weights = edge_weights(gaps) * (nodes < len(fit.nodes))
    need = (fit.need.take(nodes, mode="clip") * weights).sum(axis=1) / weights.sum(axis=1)
    popularity = (1 + np.count_nonzero(squared < fit.nodes.gaps[:, -1], axis=1)) / EDGES
    needs: Floats = np.minimum(need * popularity**HUB_POWER, 1)
    return needs


def _alike(own: Floats, label_gaps: Floats, asked: Floats) -> Ints:
    """Count the open requests, and the rows ahead, that are nearer to each row than any label."""
    near = closeness(own, np.concatenate([own, asked])) > -label_gaps[:, None]
    near[:, : len(own)] &= np.tri(len(own), k=-1, dtype=bool)
    counts: Ints = np.count_nonzero(near, axis=1)
    return counts


def _unasked(snapshot: Snapshot, allowance: Allowance, prints: Ints) -> Bools:
    """Mark the first row of each vector that is neither open nor skipped."""
    first = np.zeros(len(prints), bool)
    first[np.unique(prints, return_index=True)[1]] = True
    if len(allowance.unconfirmed.prints):
        first &= ~(find(prints, np.sort(allowance.unconfirmed.prints)) >= 0)
    return first & ~snapshot.in_hand(prints)


def _checks(buffer: Buffer, allowance: Allowance) -> tuple[Ints, int]:
    """Draw rows to audit, then rows that probe for drift. Also returns the number of audits."""
    reading, fit = buffer.reading, buffer.fit
    draws = buffer.rng.random(len(reading.best)) / max(allowance.rate, 1e-12)
    probed = np.zeros(len(draws), bool)
    # While labels are scarce and credit is short, a label is worth more than an audit.
    short = allowance.credit < SPARE_CREDIT
    share = AUDIT_SHARE * (1 - short * scarcity(len(fit.nodes), len(fit.keys)) * 0.8)
    if fit.drifting:
        probed = np.isin(reading.best, fit.drifting) & (reading.confidence > 0.8)
        probed &= draws < PROBE_SHARE * len(fit.names) / len(fit.drifting)
    if not len(rows := ((draws < share) | probed).nonzero()[0]):
        return NO_ROWS, 0
    prints = fingerprints(buffer.vectors[rows])
    audited = draws[rows] < share * np.where(fit.answered(prints), REPEAT_AUDITS, 1)
    free = _unasked(buffer.snapshot, allowance, prints)
    audits = rows[free & audited]
    return np.concatenate([audits, rows[free & ~audited & probed[rows]]]), len(audits)
