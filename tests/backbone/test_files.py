import errno

import pytest

from mgpvol import InputError
from mgpvol.backbone.files import atomic_write, check_writable, files_in


@pytest.mark.parametrize(
    ("fault", "seen"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), InputError)]
)
def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path, fault, seen):
    (path := tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(seen), atomic_write(path) as draft:
        draft.write_text("half")
        raise fault
    assert [p.read_text() for p in tmp_path.iterdir()] == ["earlier"]


def test_a_write_goes_through_a_link_and_keeps_the_permissions(tmp_path):
    (target := tmp_path / "private.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(target)
    with atomic_write(link) as draft:
        draft.write_text("new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, "new", 0o600)


@pytest.mark.parametrize(
    ("name", "words"),
    [("missing/a.csv", "cannot write here"), ("a.txt", "end the name in .csv"), ("folder.csv", "folder")],
)
def test_an_output_that_cannot_be_written_is_noticed_first(tmp_path, name, words):
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(InputError, match=words):
        check_writable(tmp_path / name, [".csv"])


def test_hidden_files_are_not_data_and_case_does_not_matter(tmp_path):
    for name in ("._a.wav", "B.WAV", "a.wav", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in files_in(tmp_path, {".wav"})] == ["B.WAV", "a.wav"]


def test_sub_folders_are_searched_on_request_and_a_loop_of_links_ends(tmp_path):
    for name in ("a.wav", "day 1/b.wav", "day 1/late/c.wav", ".trash/d.wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "day 1/loop").symlink_to(tmp_path)
    assert [path.name for path in files_in(tmp_path, {".wav"})] == ["a.wav"]
    assert [path.name for path in files_in(tmp_path, {".wav"}, recursive=True)] == ["a.wav", "b.wav", "c.wav"]
