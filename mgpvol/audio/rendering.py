"""Writing audio: new samples, or a recording again with a gain that changes over time."""

import os
import wave
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import soundfile

from mgpvol.audio.frames import HOP
from mgpvol.backbone.audio import AudioFile, open_audio
from mgpvol.backbone.decibels import amplitude, decibels
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, atomic_write, check_writable

RENDER_SUFFIXES = (".wav", ".flac", ".aiff")  # A lossy format could clip on decoding.
HEADROOM = 0.99  # Of full scale: the highest peak that a gain may make.
SUBTYPES = {"u8": "PCM_U8", "s16": "PCM_16", "flt": "FLOAT", "dbl": "DOUBLE"}  # From FFmpeg's names to soundfile's.
USUAL_SUBTYPE = "PCM_24"  # Every output holds it, and it loses nothing that can be heard.


def render(audio: PathLike, gain_db: np.ndarray, out: PathLike, channel: int | None = None) -> float:
    """Write the recording with a gain for every 10 ms, at its own rate, channels and length, in bounded memory.

    The gain acts on one `channel` or on all. Returns the dB by which the whole had to be lowered so that nothing clips.
    """
    check_writable(out, RENDER_SUFFIXES, [audio])
    peaks = [(abs(before).max(), abs(after).max()) for before, after in _blocks(audio, gain_db, channel)]
    peak_before, peak = np.max(peaks, axis=0)
    allowed = np.clip(peak_before, HEADROOM, 1)  # A recording that already touches full scale may go on doing so.
    trim = allowed / max(peak, allowed)
    with open_audio(audio) as source:
        rate, channels, subtype = source.samplerate, source.channels, _subtype(source)
    with atomic_write(out) as draft:
        if not soundfile.check_format(draft.suffix[1:], subtype):
            subtype = USUAL_SUBTYPE
        name = os.fsencode(draft) if os.name == "posix" else draft  # A folder's name need not be text there.
        try:
            with soundfile.SoundFile(name, "w", rate, channels, subtype) as file:
                for _, after in _blocks(audio, gain_db, channel):
                    file.write(after * trim)
        except (soundfile.LibsndfileError, AssertionError) as error:  # soundfile asserts that a write was whole.
            raise InputError(f"{out}: cannot write this audio here; check the free space, or use .wav") from error
    return float(decibels(1 / trim))


def write_samples(out: PathLike, blocks: Callable[[], Iterable[np.ndarray]], rate: int) -> None:
    """Write mono `blocks` as a 16-bit WAV file. If they would clip, they are made again and lowered as a whole."""
    with atomic_write(out) as draft:
        if (peak := _write_wave(draft, blocks(), rate)) > HEADROOM:
            _write_wave(draft, (HEADROOM / peak * block for block in blocks()), rate)


def _write_wave(path: Path, blocks: Iterable[np.ndarray], rate: int) -> float:
    """Returns the peak."""
    peak = 0.0
    with path.open("wb") as file, wave.open(file, "wb") as sound:
        sound.setparams((1, 2, rate, 0, "NONE", ""))
        for block in blocks:
            peak = max(peak, float(np.abs(block).max(initial=0)))
            sound.writeframesraw(np.rint(np.iinfo(np.int16).max * block.clip(-1, 1)).astype(np.int16).tobytes())
    return peak


def _subtype(source: AudioFile) -> str:
    """soundfile's name for the source's type of sample. A lossy codec has none of its own."""
    if source.codec.name.startswith("pcm_s32"):  # The type of the decoded samples does not tell 32 bits from 24.
        return "PCM_32"
    if not source.codec.codec.lossless or source.codec.format is None:
        return USUAL_SUBTYPE
    return SUBTYPES.get(source.codec.format.packed.name, USUAL_SUBTYPE)


def _blocks(audio: PathLike, gain_db: np.ndarray, channel: int | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Consecutive (samples, channels) blocks, without and with the gain."""
    frame_times, factors = np.arange(len(gain_db)) * HOP, amplitude(gain_db)
    changed, start = slice(None) if channel is None else [channel], 0
    with open_audio(audio) as file:
        for before in file.blocks("float64"):
            times = (start + np.arange(len(before))) / file.samplerate
            after = before.copy()
            after[:, changed] *= np.interp(times, frame_times, factors)[:, None]
            yield before, after
            start += len(before)
