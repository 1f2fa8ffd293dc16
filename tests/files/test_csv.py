import bz2
import csv
import gzip
import io
import lzma

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from a2ing.errors import UserError

CLEAN = "width,mass,label\n1.5,-2,cat\n0.25,1300,007\n3,4.5,NA\n"
X = [[1.5, -2], [0.25, 1300], [3, 4.5]]
LABELS = ["cat", "007", "NA"]
BODY = CLEAN.partition("\n")[2]

RESAVED = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte order mark": lambda text: "\ufeff" + text,
    "no final newline": str.rstrip,
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "aligned": lambda text: "  " + text.replace(",", "   ").replace("\n", " \n "),
    "padded": lambda text: text.replace(",", " ,  "),
    "quoted after a space": lambda text: text.replace(",cat", ', "cat"'),
    "empty rows": lambda text: text.replace("\n", "\n\n  \n,,\n"),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "title": lambda text: "Report,,\n,,\n" + text,
    "comments": lambda text: "# Exported: 2019-09-18\n# Source: scale 2\n" + text,
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "typographic minus": lambda text: text.replace("-", "\N{MINUS SIGN}"),
    "exponents": lambda text: text.replace("1300", "1.3E+03"),
}


@pytest.mark.parametrize("text", [CLEAN, BODY], ids=["header", "no header"])
@pytest.mark.parametrize("change", RESAVED)
def test_a_resaved_file_reads_like_the_clean_one(read, text, change):
    table = read(RESAVED[change](text), label_column="2")
    assert (table.X, table.labels) == (X, LABELS)


@pytest.mark.parametrize("column", ["last", "-1", "-2"])
def test_counting_from_the_end_is_refused_if_a_nameless_last_column_is_empty(read, column):
    with pytest.raises(UserError, match=r"ambiguous.*the last column with values is 2"):
        read("1,2,3,\n4,5,7,\n", label_column=column)


def test_a_header_shows_whether_an_empty_last_column_is_one(read):
    assert read("a,b,\n1,2,\n", label_column="last").labels == ["2"]
    assert read("a,b,kind\n1,2,\n", label_column="last").labels == [None]


def test_rows_that_split_in_two_ways_need_the_delimiter(read):
    text = "1,2,a|b\n3,4,c|d\n"
    with pytest.raises(UserError, match=r"either '[|]' or ','.*--delimiter"):
        read(text, label_column="last")
    assert read(text, label_column="last", delimiter=",").labels == ["a|b", "c|d"]
    assert read("x,y,kind\n" + text, label_column="last").labels == ["a|b", "c|d"]


@pytest.mark.parametrize("delimiter", ";\t")
def test_the_commas_of_an_unquoted_vector_do_not_separate_cells(read, delimiter):
    vector = [n / 4 for n in range(32)]
    table = read(f"{vector}{delimiter}big cat\n" * 9, label_column="last")
    assert (table.X, table.labels) == ([vector] * 9, ["big cat"] * 9)


def test_any_white_space_separates_when_asked_and_skipped_rows_still_count(read):
    text = "title\n1 \t2\t\t3\n\n4  5 6 \n"
    assert read(text, delimiter=" ", skip_rows=1).X == [[1, 2, 3], [4, 5, 6]]
    with pytest.raises(UserError, match="line 5 has 1 field"):
        read(text + "7\n", delimiter=" ", skip_rows=1)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_and_cut_ones_refused(read, suffix, module):
    packed = module.compress(CLEAN.encode())
    assert read(packed, f"data.csv.{suffix}").X == X
    with pytest.raises(UserError, match="cannot read past line"):
        read(packed[:-9], f"data.csv.{suffix}")


@pytest.mark.parametrize(
    ("name", "text", "column", "labels"),
    [
        ("pen.tra", " 47,100, 8\n  0, 89, 2\n", "-1", ["8", "2"]),
        ("letter.data", "T,47,100\nI,0,89\n", "first", ["T", "I"]),
        ("wine.tes", "8,47,100\n2,0,89\n", "0", ["8", "2"]),
        ("shuttle.trn", "47 100 8\n0 89 2\n", "2", ["8", "2"]),
        ("sonar", "47,100,target\n0,89,target\n", "last", ["target", "target"]),
    ],
)
def test_published_files_without_a_header_keep_their_first_row(read, name, text, column, labels):
    table = read(text, name, label_column=column)
    assert (table.X, table.labels) == ([[47, 100], [0, 89]], labels)


@pytest.mark.parametrize(
    "header", ["0,1,label", "400,402,Class", "400nm,402nm,kind", "# a,b,c", '"a","b","c"']
)
def test_unusual_headers_are_not_records(read, header):
    assert read(f"{header}\n{BODY}", label_column="last").X == X


def test_a_first_row_that_may_be_names_or_a_record_needs_a_decision(read):
    text = "0,1,2\n5,6,7\n"
    with pytest.raises(UserError, match="--header or --no-header"):
        read(text)
    assert read(text, header=True).X == [[5, 6, 7]]
    assert read(text, header=False).X == [[0, 1, 2], [5, 6, 7]]


def test_evenly_spaced_numbers_above_other_rows_need_a_decision(read):
    series = ",".join(map(str, range(400, 416, 2))) + "\n"
    with pytest.raises(UserError, match="counts 400, 402"):
        read(series + "9,9,9,9,9,9,9,9\n")
    assert len(read(series * 2).X) == 2


def test_a_long_counting_row_is_the_header_that_pandas_writes(read):
    assert read("0,1,2,3,4,5,6,7\n9,9,9,9,9,9,9,9\n").X == [[9] * 8]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("?,2,a\n3,4,b\n5,6,c\n", r"line 1, column 0: '\?' is not a number"),
        ("?,?,a\n3,4,b\n5,6,c\n", r"line 1, column 0: '\?' is not a number"),
        ("?,a\n3,b\n5,c\n", r"line 1, column 0: '\?' is not a number"),
        ("1,a\n3,4,b\n5,6,c\n", "line 1 has 2 field"),
        (CLEAN + "\n\n1,2,3,d\n", "line 7 has 4 field"),
        (CLEAN + "1,,d\n", "line 5, column 'mass': the value is missing"),
        (CLEAN + "1,nan,d\n", "line 5, column 'mass': a value is missing or NaN"),
        (CLEAN + "1e40,1,d\n", "line 5, column 'width': a value exceeds"),
        (CLEAN + "0x10,1,d\n", "line 5, column 'width': '0x10' is not a number"),
        (CLEAN + '1,2,"open\n3,4,d\n', "line 5 has a misplaced or open quote"),
        (CLEAN + '1,2,"open\n3,4,shut"\n', "line 5.*line break"),
        (CLEAN + "1,2," + "x" * 300, "line 5.*limit is 256"),
        (CLEAN + "4.75,1302.5,\n".replace("4.75", "Total"), "line 5.*'Total' is not a number"),
        ("id,a,label\nx,1,p\ny,2,q\nTotal,3,\n", "line 4.*totals"),
        ('a,b,label\n"1,300",2,p\n"2,500",3,q\n', "line 2.*--decimal"),
        ("a;b;label\n1,5;2,5;p\n1.300;3,25;q\n", "line 3.*--decimal"),
        ("a,b,label\n1,5,2,5,p\n", "line 2 has 5 field"),
        ("a,b,label\n$5,2,p\n$6,3,q\n", r"line 2.*'\$5' is not a number"),
        ("a,b,label\n", "no records"),
        ("", "no records"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text, label_column="last")


def test_lines_are_counted_across_blocks_and_line_breaks_in_text(read):
    text = 'a,b,text\n1.5,2,"two\nlines"\n' + "1.5,2,x\n" * 50_000 + "1,oops,x\n"
    with pytest.raises(UserError, match="line 50004, column 'b'"):
        read(text)


def test_a_last_column_that_fills_late_is_not_dropped(read):
    with pytest.raises(UserError, match="line 50001, column 2"):
        read("1.5,2,\n" * 50_000 + "1,2,cat\n")


def test_apostrophes_and_hashes_in_labels_are_plain_text(read):
    table = read("1,2,'tis\n3,4,dogs'\n5,6,#1\n7,8,5\" nail\n", label_column="last")
    assert table.labels == ["'tis", "dogs'", "#1", '5" nail']


@pytest.mark.parametrize("note", ["a\0b", "'\n'"])
def test_odd_text_does_not_upset_the_search_for_the_separator(read, note):
    assert read(f'a,b,meta\n1,2,"{note}"\n').meta == [note]


def test_a_nul_in_a_number_is_refused_with_its_line(read):
    with pytest.raises(UserError, match="line 5, column 'mass'"):
        read(CLEAN + "1,2\0,cat\n")


def test_another_encoding_must_be_named(read):
    data = "a,label\n1,café\n".encode("cp1252")
    with pytest.raises(UserError, match="--encoding"):
        read(data, label_column="label")
    assert read(data, label_column="label", encoding="cp1252").labels == ["café"]


def test_options_settle_what_the_content_leaves_open(read):
    text = "made by\nscale 2, 3\na:b\n1,300:2\n"
    assert [[np.float32(1.3), 2]] == read(text, skip_rows=2, delimiter=":", decimal=",").X


def test_truth_values_and_json_lists_are_numbers(read):
    assert read("a,b\nTrue,2\nfalse,3\n").X == [[1, 2], [0, 3]]
    assert read('text,embedding\nhi,"[1.5, 2]"\nyo,"[3, 4]"\n').X == [[1.5, 2], [3, 4]]


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.tuples(
            st.floats(-(2.0**40), 2.0**40, width=32),
            st.integers(-999, 999),
            st.text(" ,;\t|\"'#é0a\n", max_size=12),
        ),
        min_size=1,
        max_size=9,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_reads_back(read, rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("a", "b", "note"), *rows])
    table = read(text.getvalue(), meta_columns=("note",))
    assert [[a, b] for a, b, _ in rows] == table.X
    assert [meta["note"].strip() for meta in table.meta] == [note.strip() for *_, note in rows]
