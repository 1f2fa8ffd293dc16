import csv
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

SCRIPT = Path(__file__).parents[2] / "examples" / "split_days.py"


def test_the_walkthroughs_split_keeps_new_intents_from_the_seed_and_the_first_day(read, tmp_path):
    intents = [f"intent {n % 12:02}" for n in range(240)]
    new = {"intent 00", "intent 11"}
    vectors = [[n, 0.5] for n in range(240)]
    questions = pa.table({"text": ["help"] * 240, "category": intents, "vector": vectors})
    pq.write_table(questions, tmp_path / "questions.parquet")

    subprocess.run([sys.executable, SCRIPT, "questions.parquet"], cwd=tmp_path, check=True)

    seed = read(tmp_path / "seed.parquet", label_column="label")
    assert seed.labels == [intents[int(n)] for n, _ in seed.X]
    assert Counter(seed.labels) == dict.fromkeys(set(intents) - new, 5)
    with (tmp_path / "answers.csv").open() as file:
        answers = {row["id"]: row["label"] for row in csv.DictReader(file)}
    days = [read(tmp_path / f"day{number}.parquet") for number in (1, 2, 3)]
    truths = [[intents[int(n)] for n, _ in day.X] for day in days]
    assert truths == [[answers[id] for id in day.ids] for day in days]
    assert [new & set(truth) for truth in truths] == [set(), new, new]
    ids = [id for part in (seed, *days) for id in part.ids]
    assert len(ids) == len(set(ids))
