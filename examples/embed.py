"""Add a sentence embedding to each row of a CSV file that has a column `text`.

pip install pandas pyarrow sentence-transformers
python embed.py questions.csv questions.parquet
"""

import sys

import pandas as pd
from sentence_transformers import SentenceTransformer

source, target = sys.argv[1:]
table = pd.read_csv(source, dtype=str, keep_default_na=False)
encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
table["vector"] = list(encoder.encode(table["text"].tolist(), normalize_embeddings=True))
table.to_parquet(target, index=False)
