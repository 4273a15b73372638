"""The same lyrics from every format, in the encodings that they are saved in."""

import pytest
from mido import Message, MetaMessage

from mgpvol.backbone.errors import InputError
from mgpvol.score.formats import read_score

SONGS = [
    ("cp932", list("さくらさくらやよいのそらはみわたすかぎり")),
    ("cp932", list("君の名は空と海の間に花が咲く夢を見た夜明けの歌")),
    ("gbk", list("长亭外古道边芳草碧连天晚风拂柳笛声残夕阳山外山")),
    ("big5", list("長亭外古道邊芳草碧連天晚風拂柳笛聲殘夕陽山外山")),
    ("cp949", list("반짝반짝작은별아름답게비치네동쪽하늘에서도")),
    ("cp1252", ["schö", "ne", "Mül", "le", "rin", "ich", "hört", "ein", "Bäch", "lein"]),
    ("cp1251", ["во", "по", "ле", "бе", "ре", "за", "сто", "я", "ла", "куд", "ря", "ва", "я"]),
    ("utf-8", ["é"]),
    ("utf-8", ["きゃ", "世界"]),
]


def saved(files, suffix, lyrics, encoding, declaration=""):
    if suffix == ".mid":
        note = [Message("note_on", note=60), Message("note_off", note=60, time=480)]
        texts = [MetaMessage("lyrics", text=lyric.encode(encoding).decode("latin-1")) for lyric in lyrics]
        return files.midi([message for text in texts for message in (text, *note)])
    text = {
        ".csv": "onset,duration,pitch,lyric\n" + "".join(f"{k},1,60,{lyric}\n" for k, lyric in enumerate(lyrics)),
        ".ust": "".join(f"[#{k}]\r\nLength=480\r\nLyric={lyric}\r\nNoteNum=60\r\n" for k, lyric in enumerate(lyrics)),
        ".xml": files.musicxml("".join(files.note(60, lyric=lyric) for lyric in lyrics)).read_text("utf-8"),
    }[suffix]
    return files.new(suffix, (declaration + text).encode(encoding))


@pytest.mark.parametrize("suffix", [".csv", ".mid", ".ust"])
@pytest.mark.parametrize(("encoding", "lyrics"), SONGS)
def test_an_undeclared_encoding_is_told_from_the_lyrics(files, suffix, encoding, lyrics):
    assert read_score(saved(files, suffix, lyrics, encoding)).lyric == tuple(lyrics)


@pytest.mark.parametrize("suffix", [".csv", ".mid", ".ust", ".xml"])
def test_a_stated_encoding_settles_what_is_too_short_to_tell(files, suffix):
    path = saved(files, suffix, ["我"], "gbk")
    assert read_score(path, encoding="GBK").lyric == ("我",)
    with pytest.raises(InputError, match="'klingon' is not an encoding"):
        read_score(path, encoding="klingon")
    with pytest.raises(InputError, match="not in ascii; name its encoding with --encoding"):
        read_score(path, encoding="ascii")


@pytest.mark.parametrize(
    ("suffix", "encoding", "declaration", "lyric"),
    [
        (".ust", "gbk", "[#VERSION]\r\nCharset=GBK\r\n", "我"),
        (".ust", "utf-16", "", "我"),
        (".csv", "utf-8-sig", "", "我"),
        (".xml", "cp932", '<?xml version="1.0" encoding="Shift_JIS"?>', "①き"),
        (".xml", "cp1252", "<?xml version='1.0' encoding='windows-1252'?>", "œ"),
        (".xml", "utf-16", '<?xml version="1.0" encoding="UTF-16"?>', "き"),
    ],
)
def test_what_a_file_declares_is_obeyed(files, suffix, encoding, declaration, lyric):
    path = saved(files, suffix, [lyric], encoding, declaration)
    assert read_score(path).lyric == read_score(path, encoding="cp949").lyric == (lyric,)


@pytest.mark.parametrize(
    ("suffix", "declaration"), [(".xml", '<?xml version="1.0" encoding="UTF-8"?>'), (".ust", "Charset=UTF-8\n")]
)
def test_a_false_declaration_is_refused_until_the_encoding_is_stated(files, suffix, declaration):
    path = saved(files, suffix, ["き"], "cp932", declaration)
    with pytest.raises(InputError, match="not in UTF-8"):
        read_score(path)
    assert read_score(path, encoding="shift_jis").lyric == ("き",)


def test_a_ust_s_paths_may_be_in_another_encoding_than_its_lyrics(files):
    notes = saved(files, ".ust", ["あ"], "cp932").read_bytes()
    path = files.new(".ust", "[#SETTING]\r\nVoiceDir=D:\\声库\\夏语遥\r\n".encode("gbk") + notes)
    assert read_score(path).lyric == ("あ",)
