"""Which files stay out of git by their name alone."""

from wind.worktrees.down.ignores import is_env_file


def test_a_dotenv_is_known_with_a_prefix_and_as_an_editors_copy():
    private = [".env", "a/.env.local", "prod.env-old", "my.envrc", ".dev.vars", ".flaskenv"]
    private += [".env~", "a/#.env#", ".env.local.swp"]
    public = [".env.example", ".env.example~", "process.env.d.ts", ".env/a", "a.environment"]

    assert list(filter(is_env_file, private + public)) == private
