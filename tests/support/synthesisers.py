"""What OpenUtau, a MIDI instrument and DiffSinger make of a file, with none of the package's code."""

import json
import math
from bisect import bisect_right
from itertools import groupby, pairwise

import mido
import numpy as np
import yaml


class OpenUtau:
    """One track of a USTX project."""

    def __init__(self, path, track=0):
        self.project = yaml.load(path.read_text("utf-8-sig"), yaml.CSafeLoader)
        self.clips = [clip for clip in self.project["voice_parts"] if clip.get("track_no", 0) == track]
        self.tempos = [(tempo["position"], tempo["bpm"]) for tempo in self.project["tempos"]]

    def seconds(self, tick):
        seconds = min(tick, 0) / 8 / self.tempos[0][1]
        for (start, bpm), (end, _) in pairwise([*self.tempos, (math.inf, 0)]):
            seconds += max(min(tick, end) - start, 0) / 8 / bpm
        return seconds

    def tick(self, seconds):
        start, bpm = [self.tempos[0], *(tempo for tempo in self.tempos if self.seconds(tempo[0]) <= seconds)][-1]
        return round(start + (seconds - self.seconds(start)) * 8 * bpm)

    def curve(self, name, seconds, clip=0):
        return self._sample(self.clips[clip], name, self.tick(seconds) - self.clips[clip]["position"])

    def sung(self):
        """The times of every tick inside a note, and the MIDI pitch on each."""
        sung = []
        for clip in self.clips:
            notes, phrase = clip["notes"], []
            assert all(a["position"] + max(a["duration"], 10) <= b["position"] for a, b in pairwise(notes))
            for note, following in pairwise([*notes, None]):
                phrase.append(note)
                if not following or following["position"] > note["position"] + note["duration"]:
                    sung += self._phrase(clip, phrase)
                    phrase = []
        return np.array(sung).T

    def _phrase(self, clip, notes):
        offset, cents = clip["position"], {}
        for note in notes:
            for tick in range(note["position"], note["position"] + note["duration"]):
                cents[tick] = _tone(note) + self._vibrato(note, tick, offset)
        for before, note in pairwise([None, *notes]):
            start, end = note["position"], note["position"] + note["duration"]
            points = [
                [
                    self.tick(self.seconds(offset + start) + p["x"] / 1000) - offset,
                    _tone(note) + 10 * p["y"],
                    p["shape"],
                ]
                for p in note["pitch"]["data"]
            ]
            if note["pitch"]["snap_first"]:
                points[0][1] = _tone(before or note)
            for tick in range(min(points[0][0], start), max(points[-1][0], end)):
                if tick in cents:
                    cents[tick] += _through(points, tick) - _tone(before if tick < start else note)
        return [(self.seconds(offset + t), (c + self._sample(clip, "pitd", t)) / 100) for t, c in cents.items()]

    def _vibrato(self, note, tick, offset):
        settings, end = note["vibrato"], note["position"] + note["duration"]
        ticks = note["duration"] * settings["length"] / 100
        if tick < end - ticks:
            return 0
        done = 1 - (end - tick) / ticks
        milliseconds = 1000 * (self.seconds(offset + end) - self.seconds(offset + note["position"]))
        cycles = (tick - end + ticks) / note["duration"] * milliseconds / settings["period"] + settings["shift"] / 100
        fade = min(1, 100 * done / (settings["in"] or 1e-9), 100 * (1 - done) / (settings["out"] or 1e-9))
        return fade * settings["depth"] * (math.sin(math.tau * cycles) + settings["drift"] / 100)

    @staticmethod
    def _sample(clip, name, tick):
        curve = next((curve for curve in clip["curves"] if curve["abbr"] == name), None)
        if not curve or not curve["xs"][0] <= tick <= curve["xs"][-1]:
            return 0
        k = max(bisect_right(curve["xs"], tick) - 1, 0)
        return round(np.interp(tick, curve["xs"][k : k + 2], curve["ys"][k : k + 2]))


def _tone(note):
    return 100 * note["tone"] + note.get("tuning", 0)


def _through(points, tick):
    for k, ((x0, y0, shape), (x1, y1, _)) in enumerate(pairwise(points)):
        if not x0 <= tick < x1:
            continue
        t = (tick - x0) / (x1 - x0)
        if shape == "sp" and len(points) > 2:
            (xa, ya, _), (xb, yb, _) = points[max(k - 1, 0)], points[min(k + 2, len(points) - 1)]
            m0, m1 = (y1 - ya) / (x1 - xa) * (x1 - x0), (yb - y0) / (xb - x0) * (x1 - x0)
            return np.polyval([2 * (y0 - y1) + m0 + m1, 3 * (y1 - y0) - 2 * m0 - m1, m0, y0], t)
        ways = {"l": t, "i": 1 - math.cos(math.pi * t / 2), "o": math.sin(math.pi * t / 2)}
        return y0 + (y1 - y0) * ways.get(shape, (1 - math.cos(math.pi * t)) / 2)
    return points[0][1] if tick < points[0][0] else points[-1][1]


def midi_instrument(path, times, channel=0, controller=11):
    """The MIDI pitch that sounds at each time, or NaN, and the controller's value."""
    now, key, bend, semitones, values, states = 0, math.nan, 0, 2, {controller: 127}, [(-1, math.nan, 127)]
    for message in mido.MidiFile(path):
        now += message.time
        if getattr(message, "channel", None) != channel:
            continue
        if message.type == "note_on" and message.velocity:
            key = message.note
        elif message.type in ("note_on", "note_off") and message.note == key:
            key = math.nan
        elif message.type == "pitchwheel":
            bend = message.pitch
        elif message.type == "control_change":
            values[message.control] = message.value
            if message.control == 6 and values.get(101) == values.get(100) == 0:
                semitones = message.value
        states.append((now, key + bend / 8192 * semitones, values[controller]))
    when, pitch, level = np.array(states).T
    latest = np.searchsorted(when, np.asarray(times) + 1e-7) - 1
    return pitch[latest], level[latest]


def diffsinger(path, times):
    """The MIDI pitch that the segments' curves give their notes at each time, or NaN."""
    pitch = np.full(len(times), np.nan)
    for segment in json.loads(path.read_text("utf-8")):
        if "f0_seq" not in segment:
            continue
        hertz, start = np.array(segment["f0_seq"].split(), float), float(segment["offset"])
        curve = np.interp(times, start + float(segment["f0_timestep"]) * np.arange(len(hertz)), hertz)
        notes = zip(segment["note_seq"].split(), segment["note_dur"].split(), strict=True)
        for is_rest, run in groupby(notes, lambda note: note[0] == "rest"):
            end = start + sum(float(length) for _, length in run)
            sung = (times >= start) & (times < end) & (not is_rest)
            pitch[sung], start = 69 + 12 * np.log2(curve[sung] / 440), end
    return pitch
