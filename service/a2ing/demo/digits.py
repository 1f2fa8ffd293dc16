"""The demo's stream: scikit-learn's copy of the UCI handwritten digits, some of them held back."""

import base64
import struct
import zlib
from dataclasses import dataclass

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray
from sklearn.datasets import load_digits

# How far into the stream each held-back digit starts to appear.
HELD_BACK = {"7": 0.4, "8": 0.55, "9": 0.7}
_TEST_RECORDS = 297
_SIDE, _DARKEST, _ZOOM = 8, 16, 5


@dataclass(frozen=True)
class Digits:
    """In the stream's order. `rows` are their places in the data set."""

    vectors: NDArray[np.float32]
    labels: list[str]
    rows: list[int]
    test_from: int  # the oracle labels none from here on

    def __len__(self) -> int:
        return len(self.labels)


def load(seed: int) -> Digits:
    X, y = load_digits(return_X_y=True)
    labels, rng = y.astype(str), np.random.default_rng(seed)
    test, stream = np.split(rng.permutation(len(X)), [_TEST_RECORDS])
    arrivals = rng.uniform([HELD_BACK.get(label, 0) for label in labels[stream]], 1)
    order = np.concatenate([stream[arrivals.argsort()], test])
    return Digits(X[order].astype("<f4"), labels[order].tolist(), order.tolist(), len(stream))


def picture(vector: NDArray[np.float32]) -> str:
    """A data URL of the digit, smoothed because 64 squares are hard to read."""
    framed = np.pad(vector.reshape(_SIDE, _SIDE) / _DARKEST, 1)
    ink = np.clip(1.5 * scipy.ndimage.zoom(framed, _ZOOM) - 0.25, 0, 1)
    png = _grey_png((255 * (1 - ink)).astype(np.uint8))
    return "data:image/png;base64," + base64.b64encode(png).decode()


def _grey_png(pixels: NDArray[np.uint8]) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    header = struct.pack(">IIB4x", *pixels.shape[::-1], 8)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )
