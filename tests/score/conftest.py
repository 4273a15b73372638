"""Small scores written out as text or events, independently of the package's own writers."""

import zipfile
from itertools import count

import mido
import pytest

from mgpvol.score.lyrics import CONSONANTS, VOWELS, sound_classes
from mgpvol.score.notes import Score

STEPS = ["C", "C", "D", "D", "E", "F", "F", "G", "G", "A", "A", "B"]


class Files:
    """Writes score files. A `tune` is (sixteenths, pitch or None, lyric, new tempo or None) for each note or rest."""

    def __init__(self, folder):
        self.folder, self.numbers = folder, count()

    def new(self, suffix, content=b""):
        path = self.folder / f"score{next(self.numbers)}{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    @staticmethod
    def note(pitch, sixteenths=4, lyric="", more=""):
        sound = "<rest/>"
        if pitch is not None:
            sharp = int(STEPS[pitch % 12] == STEPS[pitch % 12 - 1])
            sound = f"<pitch><step>{STEPS[pitch % 12]}</step><alter>{sharp}</alter>"
            sound += f"<octave>{pitch // 12 - 1}</octave></pitch>"
        verses = [f'<lyric number="{k + 1}"><text>{text}</text></lyric>' for k, text in enumerate(lyric.split("|"))]
        return f"<note>{sound}<duration>{sixteenths}</duration>{more}{''.join(verses) if lyric else ''}</note>"

    def musicxml(self, *bars, others=()):
        parts = [bars, *others]
        names = [f'<score-part id="P{k}"><part-name>Line {k}</part-name></score-part>' for k in range(len(parts))]
        opening = "<measure><attributes><divisions>4</divisions></attributes>"
        body = [
            f'<part id="P{k}">{opening}{"</measure><measure>".join(p)}</measure></part>' for k, p in enumerate(parts)
        ]
        return self.new(
            ".musicxml", f"<score-partwise><part-list>{''.join(names)}</part-list>{''.join(body)}</score-partwise>"
        )

    def mxl(self, document, member="song/a.xml"):
        with zipfile.ZipFile(path := self.new(".mxl"), "w", zipfile.ZIP_DEFLATED) as archive:
            listing = f'<container><rootfiles><rootfile full-path="{member}"/></rootfiles></container>'
            archive.writestr("META-INF/container.xml", listing)
            archive.writestr("song/a.xml", document)
        return path

    def midi(self, *tracks, **header):
        mido.MidiFile(tracks=[mido.MidiTrack(track) for track in tracks], **header).save(path := self.new(".mid"))
        return path

    def write(self, suffix, tune):
        return getattr(self, f"_{suffix[1:]}")(tune)

    def _musicxml(self, tune):
        tempo = '<direction><direction-type><words/></direction-type><sound tempo="{}"/></direction>'
        events = [(tempo.format(bpm) if bpm else "") + self.note(pitch, n, lyric) for n, pitch, lyric, bpm in tune]
        return self.musicxml("".join(events))

    def _mxl(self, tune):
        return self.mxl(self._musicxml(tune).read_bytes())

    def _mid(self, tune):
        conductor, voice, since_tempo, since_note = [], [], 0, 0
        for sixteenths, pitch, lyric, bpm in tune:
            if bpm:
                conductor.append(mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(bpm), time=since_tempo))
                since_tempo = 0
            since_tempo += 24 * sixteenths
            if pitch is None:
                since_note += 24 * sixteenths
                continue
            voice.append(mido.MetaMessage("lyrics", text=lyric.encode().decode("latin-1"), time=since_note))
            voice.append(mido.Message("note_on", note=pitch))
            voice.append(mido.Message("note_on", note=pitch, velocity=0, time=24 * sixteenths))
            since_note = 0
        return self.midi(conductor, voice, ticks_per_beat=96)

    def _ust(self, tune):
        lines = ["[#VERSION]", "UST Version1.2", "[#SETTING]", "Tempo=120.00"]
        for k, (sixteenths, pitch, lyric, bpm) in enumerate(tune):
            lines += [f"[#{k:04}]", f"Length={120 * sixteenths}", f"Lyric={lyric if pitch else 'R'}"]
            lines += [f"NoteNum={pitch or 60}", "PreUtterance=", f"Tempo={bpm or ''}"]
        return self.new(".ust", "\r\n".join([*lines, "[#TRACKEND]"]).encode("cp932"))

    def _ustx(self, tune):
        tempos, notes, tick = [], [], 0
        for sixteenths, pitch, lyric, bpm in tune:
            tempos += [f"{{position: {tick}, bpm: {bpm}}}"] * bool(bpm)
            if pitch:
                notes.append(
                    f"  - position: {tick}\n    duration: {120 * sixteenths}\n    tone: {pitch}\n    lyric: {lyric}"
                )
            tick += 120 * sixteenths
        head = f"ustx_version: 0.6\nbpm: 120\ntempos: [{', '.join(tempos)}]\nvoice_parts:\n- position: 0\n  notes:\n"
        return self.new(".ustx", head + "\n".join(notes) + "\n")

    def _csv(self, tune):
        rows, now, tempo = ["onset,duration,pitch,lyric"], 0, 120
        for sixteenths, pitch, lyric, bpm in tune:
            tempo = bpm or tempo
            rows += [f"{now},{15 * sixteenths / tempo},{pitch},{lyric}"] * bool(pitch)
            now += 15 * sixteenths / tempo
        return self.new(".csv", "\n".join(rows))


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    return Files(tmp_path_factory.mktemp("scores"))


@pytest.fixture(scope="session")
def tune():
    return [(4, None, "", 100), (4, 60, "no", None), (8, 62, "ど", None), (2, None, "", 75), (6, 67, "nan", None)]


@pytest.fixture(scope="session")
def classes():
    """Each note's (consonant, vowel, coda, continues) by name, from a score or from the lyrics of touching notes."""

    def named(song, language=None):
        if not isinstance(song, Score):
            song = Score(range(len(song)), [1] * len(song), [60] * len(song), song, language=language)
        sounds, consonants, vowels = sound_classes(song), (*CONSONANTS, None), (*VOWELS, None)
        rows = zip(sounds.consonant, sounds.vowel, sounds.coda, sounds.continues, strict=True)
        return [(consonants[first], vowels[vowel], consonants[last], held) for first, vowel, last, held in rows]

    return named
