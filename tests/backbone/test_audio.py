import os

import av
import numpy as np
import pytest
import soundfile

from mgpvol import InputError
from mgpvol.backbone.audio import audio_files, open_audio, read_audio, to_mono

RATE = 48_000


def chirp(seconds, rate=RATE):
    """No two stretches of it are alike, so a shift or a gap shows."""
    times = np.arange(round(seconds * rate)) / rate
    return (0.4 * np.sin(2 * np.pi * (200 + 5 * times) * times)).astype(np.float32)


def encode(path, codec, samples, layout="mono", rate=RATE, codec_options=None, **options):
    """Write (samples, channels) as a phone or a browser would."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate, codec_options, layout=layout)
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


PHONES = [
    ("a.m4a", "aac", {}),
    ("a.webm", "libopus", {"live": "1"}),
    ("a.mp3", "libmp3lame", {}),
    ("a.caf", "alac", {}),
]


@pytest.mark.parametrize(("name", "codec", "options"), PHONES)
def test_what_phones_record_is_found_and_read_in_time(tmp_path, name, codec, options):
    path = encode(tmp_path / name, codec, sound := chirp(3), **options)
    assert audio_files(tmp_path) == [path]
    heard = read_audio(path, RATE)
    assert 0 <= len(heard) - len(sound) < 1100
    assert np.std(heard[: len(sound)] - sound) < 0.02


@pytest.mark.parametrize(("name", "codec", "options"), [*PHONES, ("a.flac", "flac", {}), ("a.wav", "pcm_s24le", {})])
def test_a_piece_is_read_from_the_place_sought(tmp_path, name, codec, options):
    whole = read_audio(path := encode(tmp_path / name, codec, chirp(6), **options), RATE)
    with open_audio(path) as file:
        assert file.frames == pytest.approx(len(whole), abs=1200)
        for start in (200_001, 2000, 50_000):
            file.seek(start)
            piece = file.read(9000)[:, 0]
            slack = RATE // 1000 * name.endswith("webm")  # Its times are whole milliseconds.
            shifts = range(max(start - slack, 0), start + slack + 1)
            assert min(np.std(piece - whole[shift : shift + 9000]) for shift in shifts) < 0.01


def test_variable_rate_mp3_without_a_header_is_read_whole_and_without_gaps(tmp_path):
    rate, noise = 16_000, np.random.default_rng(0).uniform(-0.5, 0.5, 32_000).astype(np.float32)
    sound = np.r_[noise, chirp(63, rate)]  # The dense opening makes an estimate of the length far too short.
    variable = {"flags": "+qscale", "global_quality": "236"}
    path = encode(tmp_path / "a.mp3", "libmp3lame", sound, rate=rate, codec_options=variable, write_xing="0")
    heard = read_audio(path, rate)[1105:]  # Without the header, nothing says that the encoder delayed it.
    assert abs(heard[33_000 : len(sound) - 1000] - sound[33_000:-1000]).max() < 0.05
    with open_audio(path) as file:
        assert file.frames / rate == pytest.approx(65, abs=0.15)


@pytest.mark.parametrize("tag", [b"TAG" + "さくら".encode("cp932").ljust(125, b"\0"), b"\0" * 700])
def test_a_tag_or_padding_at_the_end_of_an_mp3_is_harmless(tmp_path, tag):
    expected = read_audio(path := encode(tmp_path / "a.mp3", "libmp3lame", chirp(1)), RATE)
    path.write_bytes(path.read_bytes() + tag)
    np.testing.assert_array_equal(read_audio(path, RATE)[: len(expected)], expected)


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_a_title_that_is_not_utf_8_is_harmless(tmp_path, name):
    with soundfile.SoundFile(path := tmp_path / name, "w", RATE, 1) as file:
        file.title = "SAKURA"
        file.write(chirp(1))
    expected, content = read_audio(path, RATE), path.read_bytes()
    assert b"SAKURA" in content
    path.write_bytes(content.replace(b"SAKURA", "さくら".encode("cp932")))
    np.testing.assert_array_equal(read_audio(path, RATE), expected)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"])
@pytest.mark.parametrize("channels", [1, 2, 11])
def test_samples_are_those_that_libsndfile_reads(tmp_path, subtype, channels):
    samples = np.random.default_rng(0).uniform(-1, 1, (5000, channels))
    soundfile.write(path := tmp_path / "a.wav", samples, 8000, subtype)
    with open_audio(path) as file:
        np.testing.assert_array_equal(file.read(9999, "float64"), soundfile.read(path, always_2d=True)[0])


def test_eight_planar_channels(tmp_path):
    path = encode(tmp_path / "a.m4a", "aac", np.tile(chirp(1)[:, None], 8), "7.1")
    assert np.std(read_audio(path, RATE, channel=7)[:RATE] - chirp(1)) < 0.05


@pytest.mark.parametrize("name", ["take:1.wav", os.fsdecode("さくら.wav".encode("cp932"))])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a.wav", chirp(0.1), RATE, "FLOAT")
    (tmp_path / "a.wav").rename(name)
    np.testing.assert_array_equal(read_audio(name, RATE), chirp(0.1))


def test_channels_that_cancel_are_heard_and_others_are_averaged():
    voice, noise = chirp(1), np.random.default_rng(0).normal(0, 0.05, RATE)
    np.testing.assert_allclose(to_mono(np.c_[voice, -voice], None, "a"), voice, atol=1e-6)
    np.testing.assert_allclose(to_mono(np.c_[voice, noise - voice] + 0.5, None, "a"), voice - noise / 2, atol=1e-6)
    np.testing.assert_allclose(to_mono(np.c_[0 * voice, voice, -voice], None, "a"), 2 * voice / 3, atol=1e-6)
    np.testing.assert_allclose(to_mono(np.c_[voice, noise], None, "a"), (voice + noise) / 2, atol=1e-6)


@pytest.mark.parametrize(
    ("shape", "rate", "words"),
    [((48_000, 1), 1, "1 Hz is out of range"), ((10, 65), 8000, "65 channels"), ((14_500_000, 1), 1000, "4 hours")],
)
def test_audio_past_a_limit_is_refused(tmp_path, shape, rate, words):
    soundfile.write(path := tmp_path / "a.wav", np.zeros(shape, np.int16), rate, "PCM_U8")
    with pytest.raises(InputError, match=words):
        read_audio(path, 16_000)


@pytest.mark.parametrize("name", ["a.wav", "a.m4a", "a.mp3", "a.flac", "a.txt"])
@pytest.mark.parametrize("content", [b"", b"not audio" * 500])
def test_what_is_not_audio_is_refused_by_name(tmp_path, name, content):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: cannot be read as audio"):
        read_audio(path, 16_000)
