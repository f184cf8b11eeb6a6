import pytest

from tests.worktrees.hosting import Origin


@pytest.fixture
def origin(ada):
    return Origin(ada)
