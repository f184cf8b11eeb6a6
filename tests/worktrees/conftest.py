import pytest

from tests.worktrees.hosting import Origin, write

IGNORES = {".gitignore": ".env\n*.db\nnode_modules\n*.pyc\nbuild/*.key\nclones/\n"}


@pytest.fixture
def origin(ada):
    return Origin(ada)


@pytest.fixture
def worktree(ada):
    tracked = {
        ".worktreeinclude": ".env\n*.key\n",
        "a": "1",
        "b": "1",
        "c": "1",
        "build/make.sh": "",
    }
    ada.commit("More", IGNORES | tracked)
    write(ada.repo, {".env": "A=1\n", "build/copied.key": "1"})
    return ada.up("x")
