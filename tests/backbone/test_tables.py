import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.tables import read_table, write_table
from mgpvol.backbone.text import decode

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
LABELS = ["time", "frequency"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.csv"


@pytest.mark.parametrize(
    "text",
    [
        "time,frequency\n0.5,220\n1.25,1100.5\n",
        "\ufeffTime ,FREQUENCY\r\n0.5,220\r\n1.25,1100.5",
        "time,frequency\r0.5,220\r1.25,1100.5\r",
        "sep=;\ntime;frequency\n0,5;220\n1,25;1.100,5\n;\n",
        "My labels,\n\n# by ear\ntime,frequency,\n0.5,220,\n  \n1.25,1100.5,\n",
        'frequency, time\n"220", "0.5"\n"1,100.5", 1.25\n',
        "Time (ms)\tFrequency [Hz]\n500\t220 Hz\n1250\t１１００.５\n",
        "time,frequency\nms,Hz\n500,220\n1250,1100.5\n",
        "0.5,220\n1.25,1100.5\n",
        "0,5;220\n1,25;1100,5\n",
        " 0,5   220\n1,25  1100,5\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_table_as_people_save_it_gives_the_clean_result(path, text, encoding):
    path.write_bytes((text if encoding == "utf-8" else text.lstrip("\ufeff")).encode(encoding))
    table = read_table(path, LABELS, headerless=True)
    assert table.seconds("time").tolist() == [0.5, 1.25]
    assert table.numbers("frequency").tolist() == [220, 1100.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("time,frequency\n", "no rows"),
        ("time,pitch\n1,2\n", "no column is headed frequency"),
        ("time,frequency\n0,5,220,5\n", "line 2: more cells than columns"),
        ("0,5,220,5\n", "no column is headed time"),
        ("time,frequency\n1,220\n2,#DIV/0!\n", "line 3: frequency '#DIV/0!' is not a number"),
        ("time,frequency\n1,220\n#REF!,1\n", "line 3: time"),
        ("time,frequency\n1,inf\n", "line 2: frequency"),
        ("time,frequency\n1,\n", "line 2: frequency"),
        ("time,Time,frequency\n1,2,3\n", "two columns"),
        ("time (beats),frequency\n1,2\n", "in beats"),
        ('time,frequency\n1,"2\n3,4\n', "cannot be read as a table"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(path, text, cause):
    path.write_text(text)
    with pytest.raises(InputError, match=cause) as refusal:
        table = read_table(path, LABELS, headerless=True)
        table.seconds("time"), table.numbers("frequency")
    assert str(refusal.value).startswith(str(path))


def test_a_table_past_the_size_limit_is_refused(path):
    path.write_text("time,frequency\n" + "1,2\n" * 300_000)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_table(path, LABELS, max_megabytes=1)


@pytest.mark.parametrize(
    ("words", "encoding"),
    [("さくらさくらやよいのそら", "cp932"), ("schöne Müllerin", "cp1252"), ("grüßen", "utf-8"), ("사랑", "utf-8")],
)
def test_text_is_decoded(words, encoding):
    assert decode(words.encode(encoding)) == words


def test_text_stays_text_for_a_spreadsheet(path):
    write_table(path, {"text": ["=1+1", "+a", "-1", "@x", "3/4", "TRUE", "-", "'tis", "la"]})
    with path.open() as file:
        cells = [row["text"] for row in csv.DictReader(file)]
    assert cells == ["'=1+1", "'+a", "'-1", "'@x", "'3/4", "'TRUE", "-", "'tis", "la"]


def test_without_a_path_the_table_goes_to_standard_output(capsys):
    write_table(None, {"a": np.array([0.12345, np.nan, -1e-9], np.float32), "b": [True, False, True]}, decimals=3)
    assert capsys.readouterr().out == "a,b\n0.123,1\n,0\n0.0,1\n"


@seeded
@given(
    st.lists(
        st.tuples(
            st.text(st.sampled_from("=+-@'\" ,;\t\n#`1.e") | st.characters(codec="utf-8", exclude_characters="\r")),
            st.floats(-1e6, 1e6) | st.just(np.nan),
        ),
        min_size=1,
    )
)
def test_a_table_reads_back_as_it_was(path, rows):
    texts, numbers = zip(*rows, strict=True)
    write_table(path, {"text": texts, "number": numbers, "row": range(len(rows))})
    table = read_table(path, ["text", "number"])
    assert table.text("text") == list(texts)
    np.testing.assert_allclose(table.numbers("number", missing=np.nan), numbers, atol=1e-6)


@seeded
@given(st.sampled_from([b"", b"time,frequency\n"]), st.binary() | st.text('01.,;"\t\n -e#').map(str.encode))
def test_any_bytes_give_finite_numbers_or_one_line(path, header, body):
    path.write_bytes(header + body)
    try:
        assert np.isfinite(read_table(path, LABELS, headerless=True).numbers("frequency")).all()
    except InputError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error)


def test_a_table_that_is_written_in_blocks_is_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("mgpvol.backbone.tables.writing.ROWS_AT_ONCE", 2)
    write_table(path := tmp_path / "long.csv", {"n": np.arange(5), "text": "abcde"})
    assert path.read_text() == "n,text\n0,a\n1,b\n2,c\n3,d\n4,e\n"
