import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from mgpvol.backbone.pitch import to_hertz
from spice import InputError
from spice.labels import read_labels


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labels")
    soundfile.write(folder / "a.wav", np.zeros(16000), 8000)

    def read(text, suffix=".csv"):
        (folder / f"a{suffix}").write_bytes(text.encode())
        return read_labels(folder / f"a{suffix}", folder / "a.wav")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "time,frequency\n0.5,220\n1,0\n1.5,440\n",
        "0.5,220\n1,0\n1.5,440",
        "0.5\t220\n1\t-220\n1.5\t440\n1.5\t440\n",
        "\ufeffMy labels\r\n\r\nTime (s);F0 (Hz)\r\n1,5;440,0\r\n0,5;220,0\r\n1,0;\r\n",
        "time (ms),pitch (MIDI)\n500,57\n1000,0\n1500,69\n",
        "time,frequency,confidence,voiced\n0.5,220,1,1\n1,97,0,0\n1.5,440,1,TRUE\n",
        "time,frequency,confidence\n0.5,220,0.9\n1,97,0.2\n1.5,440,0.5\n",
        "TIME,VALUE,LABEL\n0.5,220,\n1,-97,\n1.5,440,New Point\n",
        "0.500000000,220,\n1.000000000,0,\n1.500000000,440,New Point\n",
    ],
)
def test_tables_as_people_save_them(read, text):
    labels = read(text)
    np.testing.assert_allclose([labels.times, labels.pitch], [[0.5, 1, 1.5], [57, np.nan, 69]])


FULL_PITCHTIER = """File type = "ooTextFile"
Object class = "PitchTier"

xmin = 0 
xmax = 2 
points: size = 2 
points [1]:
    number = 0.5 
    value = 220 
points [2]:
    number = 1.5 ! 3 is no number here
    value = 4.4e+02 
"""  # noqa: W291


@pytest.mark.parametrize(
    "text",
    [
        FULL_PITCHTIER,
        'File type = "ooTextFile"\r\nObject class = "PitchTier"\r\n\r\n0\r\n2\r\n2\r\n0.5\r\n220\r\n1.5\r\n440\r\n',
        '"ooTextFile"\n"PitchTier"\n0 2 2\n0.5\t220\n1.5\t440\n',
    ],
)
def test_pitchtiers_in_each_of_praats_text_forms(read, text):
    labels = read(text, ".PitchTier")
    np.testing.assert_allclose([labels.times, labels.pitch], [[0.5, 1.5], [57, 69]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FULL_PITCHTIER[:-25], "cut short"),
        (FULL_PITCHTIER.replace("PitchTier", "IntensityTier"), "not a PitchTier"),
        (FULL_PITCHTIER.replace("1.5", "15"), "point 2: 15 s lies outside"),
    ],
)
def test_a_bad_pitchtier_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, ".PitchTier")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,frequency,confidence\n0.5,220,90\n", "line 2: confidence '90' is over 1"),
        ("0.5,220,0.1\n1,220,0.9\n", "needs a header"),
        ("TIME,VALUE,DURATION,LEVEL,LABEL\n0.5,220,0.4,1,\n", "table of notes"),
    ],
)
def test_further_columns_are_not_guessed_at(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_pv_files_start_at_20_ms(read):
    labels = read("0\r\n57.25\r\n69\r\n", ".pv")
    np.testing.assert_allclose([labels.times, labels.pitch], [[0.02, 0.04, 0.06], [np.nan, 57.25, 69]])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0.5,220\n500,220", "line 3: 500 s lies outside a.wav"),
        ("0.5,0.22", "line 2.*not an audible pitch"),
        ("0.5,220\n0.5,330", "two different frequencies"),
        ("0.5,high", "not a number"),
    ],
)
def test_mistakes_are_named(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(f"time,frequency\n{rows}\n")


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.dictionaries(st.integers(0, 2000), st.floats(30, 3000) | st.just(0.0), min_size=1))
def test_rows_in_any_order_come_back_sorted(read, rows):
    labels = read("time,frequency\n" + "".join(f"{ms / 1000},{hertz}\n" for ms, hertz in rows.items()))
    np.testing.assert_allclose(np.c_[1000 * labels.times, np.nan_to_num(to_hertz(labels.pitch))], sorted(rows.items()))


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text("019.,;-e\n\t naif", max_size=20), st.sampled_from([".csv", ".pv", ".PitchTier"]))
def test_any_text_is_read_or_refused(read, text, suffix):
    try:
        labels = read(text, suffix)
    except InputError as error:
        assert f"a{suffix}" in str(error)
    else:
        assert (np.diff(labels.times) > 0).all()
        assert not np.isinf(labels.pitch).any()
