import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as numpy_strategies

from a2ing import storage
from a2ing.errors import UnknownFormatVersion, UnreadableState

numeric = numpy_strategies.floating_dtypes() | numpy_strategies.integer_dtypes()


@given(numpy_strategies.arrays(numeric, numpy_strategies.array_shapes(min_side=0)))
def test_arrays_come_back_equal_and_writable(array):
    back = storage.unpack(storage.pack({"deep": [{"array": array.T}]}))["deep"][0]["array"]
    np.testing.assert_array_equal(back, array.T, strict=True)
    assert back.flags.writeable


def test_numpy_scalars_are_stored_as_plain_numbers():
    assert storage.unpack(storage.pack({"a": np.float32(0.5), "b": np.int64(3)})) == {
        "a": 0.5,
        "b": 3,
    }


def test_object_arrays_are_not_stored():
    with pytest.raises(TypeError):
        storage.pack({"labels": np.array(["a"], object)})


def test_a_later_format_version_is_told_from_damage():
    data = storage.pack({"a": 1})
    with pytest.raises(UnreadableState, match="damaged"):
        storage.unpack(data[:4] + b"\2\0" + data[6:])
    later = data[:4] + b"\2\0" + zlib.crc32(data[10:], 2).to_bytes(4, "little") + data[10:]
    with pytest.raises(UnknownFormatVersion, match="upgrade"):
        storage.unpack(later)


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    path = tmp_path / "model"
    storage.write_file(path, {"version": "old"})

    def disk_full(_):
        raise OSError("disk full")

    monkeypatch.setattr(storage.os, "fsync", disk_full)
    with pytest.raises(OSError, match="disk full"):
        storage.write_file(path, {"version": "new"})
    assert storage.read_file(path) == {"version": "old"}
    assert list(tmp_path.iterdir()) == [path]
