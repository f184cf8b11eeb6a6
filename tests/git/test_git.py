import pytest

from tests.support.scripted import shapeless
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


def test_a_git_that_stays_silent_is_given_up_on(tmp_path):
    with pytest.raises(git.GitFailed, match="git hang failed: no answer"):
        git.run(tmp_path, "-c", "alias.hang=!sleep 600", "hang", timeout=0.1)


def test_a_complaint_never_repeats_a_password(tmp_path):
    password = shapeless()

    with pytest.raises(git.GitFailed) as failure:
        git.run(
            tmp_path,
            "-c",
            f"alias.fail=!echo https://ada:{password}@localhost/app >&2; false",
            "fail",
        )

    assert password not in str(failure.value)
    assert "localhost/app" in str(failure.value)
