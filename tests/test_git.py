import pytest

from wind import git


@pytest.mark.parametrize(
    "url",
    [
        "git@Example.com:team/app.git",
        "example.com:/team/app",
        "ssh://git@example.com:2222/team/app.git/",
        "https://ada:p@ss/word@example.com/team/app.git",
        "https://example.com/team/app?private_token=x#y",
    ],
)
def test_every_spelling_of_a_remote_gives_its_host_and_path(url):
    assert git.host_and_path(url) == "example.com/team/app"


@pytest.mark.parametrize("url", ["/srv/git/app.git", "../app", "file:///srv/app", "./a:b"])
def test_a_local_remote_has_no_address(url):
    assert git.host_and_path(url) is None
