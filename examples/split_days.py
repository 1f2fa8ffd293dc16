"""Turn embedded Banking77 questions into a seed and three days; seven intents start on day 2.

pip install pandas pyarrow
python split_days.py questions.parquet
"""

import sys

import pandas as pd

questions = pd.read_parquet(sys.argv[1]).rename(columns={"category": "label"})
questions = questions.sample(frac=1, random_state=0).reset_index(drop=True)
questions["id"] = [f"q{number}" for number in questions.index]
questions["new"] = questions["label"].isin(sorted(set(questions["label"]))[::11])

seed = questions[~questions["new"]].groupby("label").head(5)
rest = questions.drop(seed.index)
days = [rest.iloc[start::3] for start in range(3)]
days[0] = days[0][~days[0]["new"]]

seed[["id", "vector", "label"]].to_parquet("seed.parquet", index=False)
for number, day in enumerate(days, 1):
    day[["id", "text", "vector"]].to_parquet(f"day{number}.parquet", index=False)
rest[["id", "label", "new"]].to_csv("answers.csv", index=False)
