"""Load the public data sets that docs/measurements.md lists, from a folder of .npz files."""

from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

STATIONARY = ("optdigits", "pendigits", "letter", "reuters", "banking77")
DRIFTING = ("outdoor", "elec")


def load(folder, name):
    """Return float32 features and text labels. Word counts are scaled to unit length."""
    with np.load(Path(folder, f"{name}.npz")) as arrays:
        X, y = arrays["X"].astype(np.float32), arrays["y"].astype(str)
    return normalize(X) if name == "reuters" else X, y
