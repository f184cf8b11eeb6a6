import sys

import pytest

from wind.util import imports


@pytest.fixture
def slow(tmp_path, monkeypatch):
    (tmp_path / "slow.py").write_text("answer = 42\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("slow", None)


@pytest.mark.usefixtures("slow")
def test_a_deferred_module_is_imported_when_it_is_used():
    with imports.deferred("slow", "sys"):
        import sys as already_imported

        import slow

    assert ("slow" in sys.modules, already_imported) == (False, sys)
    assert (slow.answer, sys.modules["slow"].answer) == (42, 42)
    assert not hasattr(slow, "question")


@pytest.mark.usefixtures("slow")
def test_a_deferred_module_can_be_used_within_the_block():
    with imports.deferred("slow"):
        from slow import answer

    assert (answer, vars(sys.modules["slow"])["answer"]) == (42, 42)


@pytest.mark.usefixtures("slow")
def test_a_module_is_hidden_only_within_the_block():
    with imports.hidden("slow"), pytest.raises(ImportError):
        import slow
    import slow

    assert slow.answer == 42


def test_a_packages_module_is_imported_without_its_init(tmp_path, monkeypatch):
    (tmp_path / "large").mkdir()
    (tmp_path / "large/__init__.py").write_text("raise RuntimeError('it ran')\n")
    (tmp_path / "large/small.py").write_text("answer = 42\n")
    monkeypatch.syspath_prepend(tmp_path)

    with imports.without_init("large"):
        from large.small import answer
    del sys.modules["large.small"]

    assert answer == 42
    with pytest.raises(RuntimeError, match="it ran"):
        import large  # noqa: F401
