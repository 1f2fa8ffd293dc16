"""Turn embedded Banking77 questions into a seed and three days; seven intents start on day 2.

python split_days.py questions.parquet
"""

import sys

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq

questions = pq.read_table(sys.argv[1]).rename_columns({"category": "label"})
questions = questions.take(np.random.RandomState(0).permutation(len(questions)))
labels = np.array(questions["label"].to_pylist())
intents = np.unique(labels)
new = np.isin(labels, intents[::11])
questions = questions.append_column("id", [[f"q{number}" for number in range(len(labels))]])
questions = questions.append_column("new", [new])

seed = np.sort(np.concatenate([np.flatnonzero((labels == each) & ~new)[:5] for each in intents]))
rest = np.setdiff1d(np.arange(len(labels)), seed)
days = [rest[start::3] for start in range(3)]
days[0] = days[0][~new[days[0]]]

pq.write_table(questions.take(seed).select(["id", "vector", "label"]), "seed.parquet")
for number, day in enumerate(days, 1):
    pq.write_table(questions.take(day).select(["id", "text", "vector"]), f"day{number}.parquet")
pyarrow.csv.write_csv(questions.take(rest).select(["id", "label", "new"]), "answers.csv")
