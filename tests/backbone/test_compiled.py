import numba

from mgpvol.backbone import compiled


def test_compiling_is_announced_once_and_only_when_it_happens(capsys, monkeypatch):
    monkeypatch.setattr(compiled._Announcer, "has_spoken", False)
    double = numba.njit(lambda x: 2 * x)
    with compiled.announcing_compilation(False):
        double(1)
    with compiled.announcing_compilation(True):
        double(2)
        assert not capsys.readouterr().err
        double(1.0), double(1j)
    assert capsys.readouterr().err == compiled.COMPILING + "\n"
