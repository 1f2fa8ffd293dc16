from types import SimpleNamespace

import numpy as np
import pytest

from a2ing.files import Layout, Source, open_batches


@pytest.fixture
def read(tmp_path):
    """Read a path, or text or bytes saved under `name`, and join the batches."""

    def read(content, name="data.csv", expected=None, **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_batches(Source(path, **options), expected or Layout()) as stream:
            batches = list(stream)

        def joined(field):
            parts = [getattr(batch, field) for batch in batches]
            return None if parts[0] is None else [item for part in parts for item in part]

        def rows(X):
            if isinstance(X, list):
                return X
            assert X.dtype == np.float32
            return (X if isinstance(X, np.ndarray) else X.toarray()).tolist()

        return SimpleNamespace(
            X=[row for batch in batches for row in rows(batch.X)],
            labels=joined("labels"),
            ids=joined("ids"),
            meta=joined("meta"),
            layout=batches[0].layout,
            batches=batches,
        )

    return read
