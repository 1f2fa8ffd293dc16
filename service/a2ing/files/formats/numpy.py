"""NumPy's .npy and .npz, and SciPy's sparse .npz. Nothing is ever unpickled."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from a2ing.errors import UserError
from a2ing.files.block import Block, rows_per_block
from a2ing.files.source import Layout, Source


def read(source: Source, expected: Layout) -> Iterator[Block]:
    try:
        with source.path.open("rb") as file:
            is_archive = file.read(2) == b"PK"
        yield from _read_archive(source.path) if is_archive else _read_array(source.path)
    except UserError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"cannot read it as NumPy arrays: {error}") from error


def _read_array(path: Path) -> Iterator[Block]:
    array = _map(path, "the array")
    if names := array.dtype.names:
        for places, done in _spans(len(array), array.itemsize // 4):
            rows = _copy(path, places)
            columns = [rows[name] for name in names]
            yield Block(names, len(names), columns.__getitem__, places, done, unit="row")
        return
    if array.ndim < 2:
        raise UserError(f"the array has the shape {array.shape}; it needs one row for each record")
    width = array[:1].size
    for places, done in _spans(len(array), width):
        yield Block(None, width, _copy(path, places).T.__getitem__, places, done, unit="row")


def _read_archive(path: Path) -> Iterator[Block]:
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory(prefix="a2ing-") as folder:
        members = [member for member in archive.namelist() if member.endswith(".npy")]
        if {"format.npy", "data.npy", "shape.npy"} <= {*members}:
            yield from _read_sparse(path)
            return
        # Unpacked to disk, an array can be read in slices whatever its memory order.
        files, arrays = {}, {}
        for number, member in enumerate(members):
            name = member.removesuffix(".npy")
            files[name] = Path(folder, f"{number}.npy")
            with archive.open(member) as packed, files[name].open("wb") as file:
                shutil.copyfileobj(packed, file)
            arrays[name] = _map(files[name], f"the array {name!r}")
        matrices = sorted((n for n in arrays if arrays[n].ndim > 1), key=lambda n: -arrays[n].size)
        if not matrices:
            raise UserError("the archive holds no NumPy array with one row for each record")
        count = len(arrays[matrices[0]])
        names = [name for name, array in arrays.items() if array.shape[:1] == (count,)]
        for name in {"y", "labels", "id", *matrices} & arrays.keys() - {*names}:
            raise UserError(
                f"the array {name!r} has the shape {arrays[name].shape}, "
                f"but {matrices[0]!r} has {count} rows"
            )
        for places, done in _spans(count, sum(arrays[name][:1].size for name in names)):
            columns = [_copy(files[name], places) for name in names]
            # Beside the vectors, an array of one column is a plain column, such as y.
            columns = [
                rows.ravel() if rows.shape[1:] == (1,) and name != matrices[0] else rows
                for name, rows in zip(names, columns, strict=True)
            ]
            yield Block(names, len(names), columns.__getitem__, places, done, unit="row")


def _read_sparse(path: Path) -> Iterator[Block]:
    import scipy.sparse

    X = scipy.sparse.csr_array(scipy.sparse.load_npz(path))
    X.check_format()
    X.sum_duplicates()
    count = X.shape[0]
    for places, done in _spans(count, X.nnz // max(count, 1)):
        columns = [X[places.start : places.stop]]
        yield Block(["X"], 1, columns.__getitem__, places, done, unit="row")


def _map(path: Path, title: str) -> NDArray[Any]:
    try:
        return np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        if "Python objects" not in str(error):
            raise
        raise UserError(
            f"{title} holds pickled Python objects, which are unsafe to load; "
            "save it with .astype(str) or .astype(float)"
        ) from error


def _copy(path: Path, places: range) -> NDArray[Any]:
    """Map the file anew for each block, so that the pages read so far are let go."""
    rows = np.array(np.lib.format.open_memmap(path, "r")[places.start : places.stop], order="C")
    return rows if rows.ndim == 1 else rows.reshape(len(rows), rows[0].size)


def _spans(count: int, cells_per_row: int) -> Iterator[tuple[range, float]]:
    step = rows_per_block(cells_per_row)
    for start in range(0, count, step):
        places = range(start, min(start + step, count))
        yield places, places.stop / count
