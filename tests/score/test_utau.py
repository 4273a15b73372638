import pytest

from mgpvol.backbone.errors import InputError
from mgpvol.score.formats import read_score

NOTES = "[{position: 0, duration: 960, tone: 60, lyric: on}]"


def test_ust_sections_that_are_not_notes_and_a_decimal_comma(files):
    note = "Length=480\nLyric=あ\nNoteNum=60\n"
    text = f"[#SETTING]\nTempo=60,00\n[#PREV]\n{note}[#INSERT]\n{note}[#DELETE]\n{note}[#INSERT]\n{note}[#TRACKEND]"
    assert read_score(files.new(".ust", text)).onset.tolist() == [0, 1]


def test_a_ust_note_without_a_length_is_refused(files):
    with pytest.raises(InputError, match=r"\[#0001\] has '' as its length"):
        read_score(files.new(".ust", "[#0001]\nLyric=a\nNoteNum=60"))


def test_a_ustx_track_joins_its_clips_at_the_file_s_resolution(files):
    clips = [f"- {{track_no: {track}, position: {at}, notes: {NOTES}}}" for track, at in [(1, 1920), (0, 0), (1, 960)]]
    head = "resolution: 960\nbpm: 60\ntracks: [{track_name: Alto}, {track_name: Lead}]\nvoice_parts:\n"
    path = files.new(".ustx", head + "\n".join(clips))
    score = read_score(path, "Lead")
    assert (score.onset.tolist(), score.duration.tolist(), score.lyric) == ([1, 2], [1, 1], ("on", "on"))
    with pytest.raises(InputError, match="1 'Alto'"):
        read_score(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a0: &a0 [x]\n" + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k}, ' * 9}]\n" for k in range(9)), "aliases included"),
        ("voice_parts: &a [*a]", "aliases included"),
        ("voice_parts: " + "[" * 40 + "]" * 40, "nested deeper"),
        ("voice_parts: [{<<: {position: 5}}]", "merged"),
        ("a: b: c", "cannot be read as YAML"),
        ("voice_parts: [" + "," * 6_000_001, "limit of 6,000,000 values"),
        (
            "voice_parts:\n- notes:\n  - {position: 0, duration: x}",
            "of the note that starts on line 3 is not",
        ),
        ("just words", "not a USTX project"),
    ],
    ids=["bomb", "cycle", "depth", "merge", "syntax", "size", "number", "words"],
)
def test_ustx_guards(files, text, cause):
    with pytest.raises(InputError, match=cause):
        read_score(files.new(".ustx", text))


def test_a_yaml_tag_is_never_acted_on(files, tmp_path):
    text = f"x: !!python/object/apply:os.mkdir ['{tmp_path / 'made'}']\nvoice_parts: [{{notes: {NOTES}}}]"
    assert len(read_score(files.new(".ustx", text))) == 1
    assert not (tmp_path / "made").exists()


def ust(lyrics, head="[#SETTING]\nTempo=120"):
    notes = [f"[#{k:04}]\nLength=480\nLyric={lyric}\nNoteNum=60" for k, lyric in enumerate(lyrics)]
    return "\n".join([head, *notes])


@pytest.mark.parametrize("suffix", [".ust", ".ustx"])
def test_aliases_are_reduced_and_rests_and_breaths_are_no_notes(files, suffix):
    silent = ["R", "a R", "'i R", "ou R2", "ang -", "aR", "息1", "a 吸", "br1", "AP", "SP", "pau", "!R"]
    sung = {"- ど_B3": "ど", "a かD4": "か", "!a さ": "さ", "?み": "み", "a b": "a b", "a r": "a r", "breath": "breath"}
    quote = '"' * (suffix == ".ustx")
    tune = [(4, 60, quote + alias + quote, None) for alias in [*silent, *sung]]
    score = read_score(files.write(suffix, tune))
    assert score.lyric == tuple(sung.values()) and score.onset[0] == len(silent) / 2


def test_in_chinese_the_characters_for_breath_are_sung(files):
    assert read_score(files.new(".ust", ust("呼吸休息"))).lyric == tuple("呼吸休息")


def test_the_old_slur_becomes_a_plus(files):
    assert read_score(files.write(".ustx", [(4, 60, "ma", None), (4, 62, '"..."', None)])).lyric == ("ma", "+")


@pytest.mark.parametrize("bogus", ["50000.00", "500000", "0"])
def test_a_bogus_project_tempo_gives_way_to_the_first_real_one(files, bogus):
    text = ust(["R", "ka"], f"[#SETTING]\nTempo={bogus}")
    score = read_score(files.new(".ust", text + "\nTempo=100"))
    assert (score.onset.tolist(), score.duration.tolist()) == ([0.6], [0.6])
    with pytest.raises(InputError, match="correct Tempo="):
        read_score(files.new(".ust", text))
