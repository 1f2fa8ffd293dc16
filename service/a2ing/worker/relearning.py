"""Teaching a learner from the label store, a batch at a time."""

from collections.abc import Mapping

from a2ing.errors import UserError
from a2ing.learning import Learner
from a2ing.settings import Settings
from a2ing.state import journal
from a2ing.state.changes import Answer
from a2ing.state.examples import encoded_for, matrix_of
from a2ing.state.label_index import LabelIndex
from a2ing.state.model import note_asks
from a2ing.worker.store_reader import Progress, StoreReader, no_progress


def within_limits(labels: Mapping[int, str], learner: Learner) -> dict[int, str]:
    """The labels that the model has room for. Those that it holds come first, then the newest."""
    held, index = learner.labels(), LabelIndex()
    least_wanted_first = sorted(labels, key=held.__contains__)
    for key in reversed(least_wanted_first):
        try:
            index.check_room(key, labels[key], learner)
        except UserError:
            continue
        index.set(key, labels[key])
    return {key: label for key, label in labels.items() if index.get(key) is not None}


def learn(
    learner: Learner,
    labels: Mapping[int, str],
    reader: StoreReader,
    settings: Settings,
    progress: Progress = no_progress,
) -> None:
    """Leave the learner with just these labels. The records that it lacks come from the store."""
    held, store = learner.labels(), reader.store
    if retracted := [key for key in held if key not in labels]:
        learner.retract(retracted)
    if corrected := [key for key, label in held.items() if labels.get(key, label) != label]:
        learner.relabel(corrected, [labels[key] for key in corrected])
    missing = [each for key, each in store.labels.items() if key in labels and key not in held]
    done = 0
    for run in journal.split(reader.answers(missing)):
        answers = _encoded(run, learner, settings)
        for answer in answers:
            if answer.predicted is not None:
                answer.predicted = store.renamed(answer.predicted, store.labels[answer.key].offset)
        matrix, keys = matrix_of(answers, learner), [answer.key for answer in answers]
        note_asks(learner, matrix, answers)
        learner.teach(matrix, [labels[key] for key in keys], keys)
        done += len(run)
        progress("Learning", done / len(missing))


def _encoded(answers: list[Answer], learner: Learner, settings: Settings) -> list[Answer]:
    encoded = []
    for answer, result in zip(answers, encoded_for(learner, answers, settings), strict=True):
        if isinstance(result, UserError):
            raise UserError(
                f"the new model cannot read the stored label with the key {answer.key} (id "
                f"{answer.id!r:.80}): {result}. Nothing was changed. Retract such labels, or list "
                "them with `a2ing labels` and send their records to another A2ING_NAME"
            )
        encoded.append(result)
    return encoded
