import mido
import numpy as np
import pytest
from performances import perform, pitch_of, worst_cents
from synthesisers import midi_instrument

import mgpvol

TUNE = [(4, None, "", 100), (4, 60, "la", None), (2, 67, "la", None), (2, 59, "la", 170), (8, 62, "la", None)]


def control(number, value, time=0):
    return mido.Message("control_change", control=number, value=value, time=time)


def notes(*pitches, channel=0):
    """A second each."""
    on_and_off = (("note_on", 0), ("note_off", 960))
    return [
        mido.Message(kind, note=pitch, time=time, channel=channel) for pitch in pitches for kind, time in on_and_off
    ]


@pytest.fixture(scope="module")
def bent(files):
    """Three notes, of which the second is bent up by a semitone, under an expression of 90."""
    up, back = (mido.Message("pitchwheel", pitch=pitch) for pitch in (4096, 0))
    return files.midi([control(11, 90), *notes(60), up, *notes(72), back, *notes(60)])


def exported(files, path, **options):
    mgpvol.write_performance(performance := perform(path), out := files.new(".mid"), **options)
    return *midi_instrument(out, performance.times), performance


@pytest.mark.parametrize("source", [".csv", ".mid", ".musicxml", ".ustx"])
def test_an_instrument_plays_our_pitch(files, source):
    pitch, _, performance = exported(files, files.write(source, TUNE))
    assert worst_cents(pitch, pitch_of(performance)) < 3


def test_the_pitch_is_ours_between_frames_too(files):
    mgpvol.write_performance(performance := perform(mgpvol.Score([0, 1], [1, 1], [60, 62])), out := files.new(".mid"))
    times = np.arange(0, 2, 0.0007)
    assert worst_cents(midi_instrument(out, times)[0], pitch_of(performance, times)) < 5


def test_a_bent_note_is_kept_although_the_range_grows(files, bent, caplog):
    pitch, _, performance = exported(files, bent)
    free = np.r_[:91, 209:300]
    np.testing.assert_allclose(pitch[100:200], 73, atol=0.002)
    assert worst_cents(pitch[free], pitch_of(performance)[free]) < 3
    assert np.abs(pitch[np.r_[91:100, 200:209]] - 60).max() < 1.2, "no half glide leads to it"
    assert "1 of 3 notes" in caplog.text


@pytest.mark.parametrize(("option", "added"), [("retune", 0), ("add", 1)])
def test_a_bend_is_replaced_or_added_to_when_asked(files, bent, option, added):
    pitch, _, performance = exported(files, bent, **{option: True})
    assert worst_cents(pitch, pitch_of(performance) + added * (performance.times // 1 == 1)) < 3


def test_dynamics_are_added_in_decibels(files, bent):
    np.testing.assert_allclose(exported(files, bent, add=True)[1], exported(files, bent)[1] * 90 / 127, atol=1)


def test_a_range_leaves_the_rest_as_it_sounded(files, bent):
    pitch, level, performance = exported(files, bent, seconds=(0.5, 1.5), retune=True)
    old_pitch, old_level = midi_instrument(bent, performance.times)
    outside, inside = np.r_[:50, 150:300], np.r_[59:141]
    np.testing.assert_allclose([pitch[outside], level[outside]], [old_pitch[outside], old_level[outside]], atol=0.002)
    assert worst_cents(pitch[inside], pitch_of(performance)[inside]) < 3
    assert (level[inside] == exported(files, bent)[1][inside]).all()


def test_a_file_s_own_range_is_rewritten_and_never_doubled(files):
    path = files.midi(
        [control(101, 0), control(100, 0), control(6, 1), control(100, 1), control(6, 64), *notes(60, 72)]
    )
    for _ in range(2):
        mgpvol.write_performance(performance := perform(path), path, in_place=True, retune=True)
    assert [message.value for message in mido.MidiFile(path) if message.is_cc(6)] == [12, 64]
    assert worst_cents(midi_instrument(path, performance.times)[0], pitch_of(performance)) < 3


def test_a_range_that_is_too_narrow_is_named(files, caplog):
    pitch, _, _ = exported(files, files.midi(notes(60, 72)), bend_range=2)
    assert pitch[:100].max() == pytest.approx(62, abs=0.01) and "Raise --bend-range" in caplog.text


def test_the_controller_is_a_choice(files, bent):
    mgpvol.write_performance(performance := perform(bent), out := files.new(".mid"), controller=2)
    assert (midi_instrument(out, performance.times, controller=2)[1] == exported(files, bent)[1]).all()
    assert (midi_instrument(out, performance.times)[1] == 90).all()
    assert np.std(mgpvol.read_dynamics(out, performance.times, controller=2) - performance.volume) < 0.1
    with pytest.raises(mgpvol.InputError, match="controller 6 cannot"):
        mgpvol.write_performance(performance, out, controller=6)


def test_several_parts_each_get_their_own(files):
    path = files.midi(notes(60, 62), notes(55, 50, channel=3), notes(40, channel=4))
    performances = {part: perform(path, part) for part in (1, 2)}
    mgpvol.write_performance(performances, out := files.new(".mid"))
    for channel, performance in zip((0, 3), performances.values(), strict=True):
        assert worst_cents(midi_instrument(out, performance.times, channel)[0], pitch_of(performance)) < 3
    assert mido.MidiFile(out).tracks[2] == mido.MidiFile(path).tracks[2]


def test_openutau_s_hold_becomes_a_melisma(files):
    mgpvol.write_performance(perform(mgpvol.Score([0, 1], [1, 1], [60, 62], ["la", "+~"])), out := files.new(".mid"))
    assert [message.text for message in mido.MidiFile(out) if message.type == "lyrics"] == ["la", "-"]


@pytest.mark.parametrize(("set_up", "add"), [([], False), ([], True), ([control(11, 80)], True)])
def test_a_range_is_as_loud_as_the_notes_around_it(files, set_up, add):
    performance = perform(files.midi([*set_up, *notes(60, 62, 64)]))
    mgpvol.write_performance(performance, out := files.new(".mid"), seconds=(1, 2), add=add)
    sung, wanted = mgpvol.read_dynamics(out, performance.times), performance.volume - np.median(performance.volume)
    assert np.ptp(sung[np.r_[:100, 201:300]]) == 0
    np.testing.assert_allclose(sung[104:196] - sung[0], wanted[104:196], atol=0.3)
