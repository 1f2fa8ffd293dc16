import tracemalloc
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
        storage.unpack(data[:4] + b"\3\0" + data[6:])
    later = data[:4] + b"\3\0" + zlib.crc32(data[10:], 3).to_bytes(4, "little") + data[10:]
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


def test_large_arrays_are_parts_of_their_own_that_are_never_copied():
    large = np.arange(2**19, dtype=np.float32).reshape(-1, 8)
    head, part, _ = parts = storage.pack_parts({"a": large, "small": large[0], "b": large.T})
    assert len(head) < 200
    assert np.shares_memory(np.frombuffer(part, np.uint8), large)
    back = storage.unpack_parts(list(map(bytearray, parts)))
    np.testing.assert_array_equal(back["a"], large, strict=True)
    np.testing.assert_array_equal(back["b"], large.T, strict=True)
    with pytest.raises(UnreadableState, match="malformed"):
        storage.unpack_parts(parts[:2])


def test_a_files_records_are_written_and_read_one_at_a_time(tmp_path):
    path, large = tmp_path / "model", np.arange(2**18, dtype=np.int64)
    tracemalloc.start()
    storage.write_file(path, {"a": large, "records": ((n, bytes(20_000)) for n in range(2000))})
    with storage.open_file(path) as tree:
        np.testing.assert_array_equal(tree["a"], large)
        assert [key for key, _ in tree["records"]] == list(range(2000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 4

    path.write_bytes(path.read_bytes()[:-20_007])
    with pytest.raises(UnreadableState, match="cut short"):
        storage.read_file(path)
