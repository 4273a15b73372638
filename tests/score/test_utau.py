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
        ("just words", "not a USTX project"),
    ],
    ids=["bomb", "cycle", "depth", "merge", "syntax", "words"],
)
def test_ustx_guards(files, text, cause):
    with pytest.raises(InputError, match=cause):
        read_score(files.new(".ustx", text))


def test_a_yaml_tag_is_never_acted_on(files, tmp_path):
    text = f"x: !!python/object/apply:os.mkdir ['{tmp_path / 'made'}']\nvoice_parts: [{{notes: {NOTES}}}]"
    assert len(read_score(files.new(".ustx", text))) == 1
    assert not (tmp_path / "made").exists()
