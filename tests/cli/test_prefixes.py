"""The start of an id does wherever the whole does."""

import pytest

from tests.support.scripted import Claude


@pytest.mark.engines
def test_the_start_of_a_sessions_or_a_conversations_id(ada, people, server):
    bob = server.sign_in(people("bob"))
    worktree = server.sign_in(ada).up("x", "--stream", server.url, "--private")
    claude, session = Claude(ada, worktree).turn("Walrus").end(), ada.session(worktree)
    ada.wind("flush")
    join = ("connect", session[:8], "--stream", server.url)

    assert "> Walrus" in ada.wind("show", claude.id[:10]).stdout
    assert "no trace" in bob.fails("show", claude.id[:10])
    assert len(ada.traces("--session", session[:8])) == 1
    assert ada.traces("--session", session[:3]) == bob.traces("--session", session[:8]) == []
    assert "whole id" in bob.fails(*join)

    ada.wind("share", session[:8])
    bob.wind(*join)
    bob.wind(*join)

    assert bob.session(bob.repo) == session
