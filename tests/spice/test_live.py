import io
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d

import spice
from mgpvol.backbone.voice import sing
from spice import InputError

SR = 16000


def streamed(audio, cuts, sr=SR, **settings):
    stream = spice.Stream(sr, **settings)
    parts = [stream.push(audio[start:stop]) for start, stop in pairwise([0, *cuts, len(audio)])]
    return spice.Track.join([*parts, stream.close()])


@pytest.mark.parametrize(("sr", "hop"), [(16000, 0.01), (44100, 256 / 44100), (11025, 0.3)])
def test_the_blocks_make_no_difference(song, sr, hop):
    audio = song.audio(sr)[: round(1.53 * sr)]
    whole = streamed(audio, [], sr, hop=hop)
    np.testing.assert_array_equal(whole.times, spice.estimate(audio, sr, hop=hop).times)
    ragged = np.sort([*range(40), *np.random.default_rng(0).integers(len(audio), size=50), 5000, 5000])
    np.testing.assert_equal(streamed(audio, ragged, sr, hop=hop).columns(), whole.columns())


@pytest.mark.parametrize("delay", [0.04, 0.06, 0.12, 1])
def test_no_frame_waits_longer_than_the_delay(song, delay):
    stream, audio, count = spice.Stream(44100, delay=delay), song.audio(44100)[:66150], 0
    for end in range(49, len(audio) + 1, 49):
        count += len(stream.push(audio[end - 49 : end]).times)
        assert count * 0.01 >= end / 44100 - delay - 1e-9  # The time of the first frame still to come.
    assert count + len(stream.close().times) == 150


# A stream is unsure for a few frames after a leap that takes no time, which no voice can make.
@pytest.mark.parametrize(("glide", "same_pitch", "same_voicing"), [(882, 0.99, 0.98), (1, 0.97, 0.95)])
def test_live_frames_agree_with_the_file(song, glide, same_pitch, same_voicing):
    rng = np.random.default_rng(0)
    hertz = np.exp(uniform_filter1d(np.log(song.hertz(np.arange(88200) / 22050)), glide))
    audio = 0.1 * sing(hertz, 22050, rng) + 0.005 * rng.standard_normal(88200)
    live, whole = streamed(audio, range(512, len(audio), 512), 22050), spice.estimate(audio, 22050)
    assert np.mean(np.abs(1200 * np.log2(live.frequency / whole.frequency)) < 50) >= same_pitch
    assert np.mean(live.voiced == whole.voiced) >= same_voicing
    assert np.quantile(song.cents(live), 0.95) < 10


def test_only_the_recent_past_is_kept(song):
    stream = spice.Stream(SR, delay=1)
    for seed in range(3):
        stream.push(song.audio(seed=seed))
    assert len(stream._held) < 2.2 * SR


def test_a_buffer_may_be_reused_and_a_channel_chosen(song):
    audio = song.audio()[:8000]
    stream, buffer, parts = spice.Stream(SR, channel=1), np.ones((100, 2), np.float32), []
    for block in audio.reshape(-1, 100):
        buffer[:, 1] = block
        parts.append(stream.push(buffer))
    np.testing.assert_equal(spice.Track.join([*parts, stream.close()]).columns(), streamed(audio, []).columns())


@pytest.mark.parametrize(
    ("block", "message"),
    [([0, np.nan], "NaN"), (np.zeros((9, 2)), "channels change"), (np.zeros((2, 512)), "shape"), (b"ab", "not audio")],
)
def test_a_refused_block_loses_nothing(song, block, message):
    stream, audio = spice.Stream(SR), song.audio()[:4000]
    first = stream.push(audio[:2000])
    with pytest.raises(InputError, match=message):
        stream.push(block)
    track = spice.Track.join([first, stream.push(audio[2000:]), stream.close()])
    np.testing.assert_equal(track.columns(), streamed(audio, []).columns())


@pytest.mark.parametrize(("count", "frames"), [(0, 0), (1, 1), (1000, 2)])
def test_hardly_any_audio(count, frames):
    stream = spice.Stream(96000)
    assert len(stream.push(np.ones(count)).times) == 0
    assert stream.close().voiced.tolist() == [False] * frames
    assert len(stream.close().times) == 0
    with pytest.raises(InputError, match="closed"):
        stream.push([0])


@pytest.fixture
def piped(command, monkeypatch):
    def run(data, *options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
        return command("track", "-", *options)

    return run


@pytest.mark.parametrize(("name", "dtype", "scale"), [("s16le", "<i2", 2e4), ("f32le", "<f4", 1)])
def test_a_pipe_gives_the_rows_of_a_stream(piped, song, tmp_path, name, dtype, scale):
    samples = (scale * np.c_[np.zeros((9000, 2)), song.audio()[:9000]]).astype(dtype)
    options = "--rate", SR, "--channels", 3, "--sample-type", name
    status, table, _ = piped(samples.tobytes(), *options)
    streamed(samples, []).save(tmp_path / "expected.csv")
    assert (status, table) == (0, (tmp_path / "expected.csv").read_text())
    assert piped(samples.tobytes(), *options, "-o", "saved.csv")[:2] == (0, "")
    assert (tmp_path / "saved.csv").read_text() == table


def test_rows_come_out_while_the_pipe_is_open(song):
    program = [sys.executable, "-c", "from spice.cli import main; main()", "track", "-", "--rate", str(SR)]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write((2e4 * song.audio()[:4800]).astype("<i2").tobytes())
        process.stdin.flush()
        rows = [process.stdout.readline() for _ in range(22)]
        process.stdin.close()
        assert len(process.stdout.readlines()) == 9
    time, frequency, *_ = map(float, rows[-1].split(b","))
    assert (process.returncode, time, frequency) == (0, 0.2, pytest.approx(song.hertz(0.2), rel=0.005))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (b"\0\0", "", "--rate"),
        (b"", "--rate 8000", "no audio arrived"),
        (b"RIFF1234WAVE", "--rate 8000", "this is an audio file"),
        (b"\0\0", "--rate 44", "out of range"),
        (b"\0\0", "--rate 8000 --delay 60", "give seconds"),
        (b"\0\0", "--rate 8000 --sample-type mp3", "choose s16le"),
        (b"\0\0", "--rate 8000 --channels 0", "out of range"),
        (b"\0\0", "--rate 8000 --plot", "without --plot"),
    ],
)
def test_mistakes_with_a_pipe_end_in_one_line(piped, data, options, message):
    status, output, errors = piped(data, *options.split())
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors
