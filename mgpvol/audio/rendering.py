"""Giving a recording another singer's phrasing, by a slow and bounded change of gain."""

from collections.abc import Iterator

import numpy as np
import soundfile

from mgpvol.audio.frames import HOP
from mgpvol.audio.windows import around
from mgpvol.backbone.audio import AudioFile, open_audio
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, atomic_write, check_writable

RENDER_SUFFIXES = (".wav", ".flac", ".aiff")  # A lossy format could clip on decoding.
MAX_GAIN_DB = 12.0
SMOOTHING = 6  # Frames: the standard deviation of the window. Consonants and vibrato are faster, and are kept.
RAMP = 3  # Frames on either side over which a boost fades out before a breath.
DIP_DB = 6.0  # A frame this far below its surroundings is mostly consonant.
BACKGROUND_DB = 30.0
HEADROOM = 0.99


def phrasing_gain(
    loudness_db: np.ndarray, voiced: np.ndarray, phrasing_db: np.ndarray, strength: float = 1.0
) -> np.ndarray:
    """The gain in dB, every 10 ms, that moves a recording's loudness towards a phrasing that is NaN in rests.

    Only vowels are compared, so the recording keeps its own consonants. Nothing but singing is ever made louder.
    """
    phrasing_db = np.pad(phrasing_db, (0, len(loudness_db)), constant_values=np.nan)[: len(loudness_db)]
    singing = voiced & np.isfinite(phrasing_db)
    if not singing.any():
        return np.zeros(len(loudness_db))
    singing &= loudness_db > np.median(loudness_db[singing]) - BACKGROUND_DB
    dip = around(loudness_db, 8).max(axis=1) - loudness_db
    weights = singing * np.exp(-((dip / DIP_DB) ** 2))
    shortfall = np.where(singing, phrasing_db - loudness_db, 0)
    shortfall -= np.median(shortfall[singing & (weights >= np.median(weights[singing]))])  # The overall level stays.
    # The small constant lets the gain return to 0 dB away from the singing.
    gain = _smoothed(weights * shortfall) / (_smoothed(weights) + 0.01)
    gain = np.clip(strength * gain, -MAX_GAIN_DB, MAX_GAIN_DB)
    # A consonant inside a phrase goes with its vowels: close the short gaps in the singing.
    phrase = around(around(singing, 6).max(axis=1), 6).min(axis=1) & np.isfinite(phrasing_db)
    # Averaging the minimum over the same span rounds the corners and never rises above the ceiling.
    ceiling = around(around(phrase * MAX_GAIN_DB, RAMP).min(axis=1), RAMP).mean(axis=1)
    return np.minimum(gain, ceiling)


def render(audio: PathLike, gain_db: np.ndarray, out: PathLike) -> float:
    """Write the recording with a gain for every 10 ms, at its own rate, channels and length, in bounded memory.

    Returns the dB by which the whole had to be lowered so that nothing clips.
    """
    check_writable(out, RENDER_SUFFIXES, [audio])
    peak, peak_before = np.max(
        [(abs(after).max(), abs(before).max()) for before, after in _blocks(audio, gain_db)], axis=0
    )
    trim = min(1.0, np.clip(peak_before, HEADROOM, 1) / max(peak, 1e-9))
    with open_audio(audio) as source:
        rate, channels, subtype = source.samplerate, source.channels, _subtype(source)
    with atomic_write(out) as draft:
        keeps = soundfile.check_format(draft.suffix[1:], subtype)
        try:
            with soundfile.SoundFile(draft, "w", rate, channels, subtype if keeps else "PCM_24") as file:
                for _, after in _blocks(audio, gain_db):
                    file.write(after * trim)
        except (soundfile.LibsndfileError, AssertionError) as error:  # soundfile asserts that a write was whole.
            raise InputError(f"{out}: cannot write this audio here; check the free space, or use .wav") from error
    return float(-20 * np.log10(trim))


def _subtype(source: AudioFile) -> str:
    """soundfile's name for the source's type of sample. A lossy codec has none, and gets 24 bits."""
    number = source.codec.format.packed.name if source.codec.codec.lossless else ""
    if source.codec.name.startswith("pcm_s32"):  # 24 bits are decoded to 32 as well.
        return "PCM_32"
    return {"u8": "PCM_U8", "s16": "PCM_16", "flt": "FLOAT", "dbl": "DOUBLE"}.get(number, "PCM_24")


def _blocks(audio: PathLike, gain_db: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Consecutive (samples, channels) blocks, without and with the gain."""
    frames, factors, start = np.arange(len(gain_db)) * HOP, 10 ** (gain_db / 20), 0
    with open_audio(audio) as file:
        for block in file.blocks("float64"):
            yield block, block * np.interp((start + np.arange(len(block))) / file.samplerate, frames, factors)[:, None]
            start += len(block)


def _smoothed(values: np.ndarray) -> np.ndarray:
    window = np.exp(-0.5 * (np.arange(-4 * SMOOTHING, 4 * SMOOTHING + 1) / SMOOTHING) ** 2)
    return around(values, 4 * SMOOTHING) @ (window / window.sum())
