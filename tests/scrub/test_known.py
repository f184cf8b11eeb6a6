import errno
import os
import random
import subprocess
import sys

import pytest

from tests.scrub import fakes
from wind.scrub import dotenv, known
from wind.util.errors import WindError

SECRET = "plum-tuesday-41"


def values(text):
    return [value for _, value in known.in_env_file(text.encode())]


@pytest.mark.parametrize(
    "form",
    [
        "DB_PASSWORD={}",
        "THING={}",
        "\ufeffTHING={}\r\nPORT=1\r\n",
        "export THING = '{}'  # why",
        '  THING="{}" # "why"',
        "THING={} # why",
        "THING=`{}`",
        "THING: {}",
        "A=it's\nTHING={}\nB='",
        'A="unclosed\nTHING={}\n',
        "# OLD_PASSWORD={}",
        "THING=${{OTHER:-{}}}",
        "DATABASE_URL=postgres://app:{}@db.internal:5432/app",
        "DB=app:{}@tcp(db:3306)/app",
        'CONNECTION="Server=db;User Id=sa;Password={}"',
        "ENDPOINT=https://api.example.com/v1?token={}&v=2",
        """SETTINGS={{"user": "app", "password": "{}"}}""",
    ],
)
def test_a_shapeless_secret_is_read_as_people_save_it(form):
    assert values(form.format(SECRET)) == [SECRET]


def test_utf16_is_read():
    assert list(known.in_env_file(f"A={SECRET}\r\n".encode("utf-16"))) == [("A", SECRET)]


def test_each_value_of_a_repeated_name_is_kept():
    assert values(f"TOKEN={SECRET}\nTOKEN={SECRET}2") == [SECRET, SECRET + "2"]


@pytest.mark.parametrize(
    "line",
    [
        "DB_PASSWORD=sunshine",
        "DB_PASSWORD=hunter2",
        "DB_PASSWORD=48291375",
        "DB_PASSWORD=ab#c$D!9x",
        "PASSPHRASE=correct horse battery staple",
        "THING=correct-horse-battery-staple",
        "THING=Tr0ub4dor&3",
        "FOO={a32}",
        "FOO={h40}",
        "FOO={b42}==",
        "HEROKU_API_KEY={uuid}",
        "KEY={h32}",
    ],
)
def test_other_secrets_are_taken(line):
    line = fakes.shaped(random.Random(1), line)
    assert values(line) == [line.partition("=")[2]]


def test_a_value_of_many_lines_is_one_value():
    key = fakes.pem(random.Random(2))
    assert values(f'KEY="{key}"\nPORT=1') == [key]
    assert key in values('KEY="{}"'.format(key.replace("\n", "\\n")))


def test_a_password_in_a_url_is_taken_as_written_and_as_meant():
    assert values("URL=redis://:p%40ss-w0rd@cache/0") == ["p%40ss-w0rd", "p@ss-w0rd"]


PLAIN = """
    PORT=8080 ENV=development NODE_ENV=production DEBUG=true X=1234567890 LOG=info,sqlx=warn
    DB_HOST=db-1.internal X=api2.example.com X=10.0.0.12 X=localhost:5432 X=ada2@example.com
    X=https://api.example.com/v1 X=/var/lib/app2 X=./data/v2 X=us-east-1 X=europe-west4
    BRANCH=fix-login-2 X=feature/login-2 MODEL=claude-opus-5-6 X=claude-sonnet-4-5-20250929
    X=gpt-5.1-codex X=anthropic/claude-haiku-4.5 X=2026-01-05 X=1.22.333 X=en_US.UTF-8
    TZ=America/New_York X=postgres:16-alpine APP_NAME=acme-shop-2 S3_BUCKET=acme-uploads-2026
    POSTGRES_PASSWORD=password POSTGRES_PASSWORD=user POSTGRES_PASSWORD=postgres
    API_KEY=your-api-key-here API_KEY=changeme TOKEN=${OTHER} TOKEN=$(pass) API_KEY= TOKEN=<token>
    MAX_TOKENS=100000 TOKEN_URL=https://example.com/token KEY_FILE=keys/prod-2.pem TENANT_ID={uuid}
    URL=postgres://postgres:postgres@db/app CLIENT_ID={a24} X=sha256 X=tool_result
""".split()  # noqa: SIM905


@pytest.mark.parametrize("line", PLAIN)
def test_plain_settings_take_nothing_with_them(line):
    assert values(fakes.shaped(random.Random(3), line)) == []


def test_only_secret_named_variables_are_taken():
    value = fakes.shaped(random.Random(4), "{a32}")
    secret = ["GH_TOKEN", "PGPASSWORD", "MISTRAL_API_KEY", "STRIPE_KEY", "npm_config__authToken"]
    plain = "PWD OLDPWD SSH_AUTH_SOCK TOKEN_FILE CLAUDE_CODE_SESSION_ID GPG_KEY KEYCHAIN THING"
    env = dict.fromkeys([*secret, *plain.split()], value)
    env |= {"MAX_OUTPUT_TOKENS": "32000", "https_proxy": f"http://ada:{SECRET}@proxy:3128"}
    env |= {"GOOGLE_APPLICATION_CREDENTIALS": "/etc/sa.json", "GIT_ASKPASS": "askpass-2"}
    env |= {"GIT_CONFIG_KEY_0": "credential.helper", "ODD_PASSWORD": "\udcff-plum-41"}
    expected = dict.fromkeys(secret, value) | {"https_proxy": SECRET}
    assert dict(known.in_environment(env)) == expected | {"ODD_PASSWORD": "\udcff-plum-41"}


def test_env_files_are_found_and_nothing_else(tmp_path):
    wanted = [".env", ".env.local", ".envrc", "prod.env", "apps/web/.env.production", "env/.env"]
    others = [
        ".env.example",
        "env.py",
        "node_modules/a/.env",
        ".git/.env",
        ".venv/lib/site-packages/.env",
    ]
    wanted += ["a/b/c/d/e/f/g/h/i/.env", ".deploy/.env", "apps/vendor/a/.env", "target/a/.env"]
    others += ["vendor/autoload.php", "vendor/a/.env", "out/CACHEDIR.TAG", "out/a/.env"]
    for name in [*wanted, *others, "target.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    os.mkfifo(tmp_path / ".env.pipe")
    (tmp_path / ".env.linked").symlink_to("target.txt")
    (tmp_path / ".env.broken").symlink_to("nowhere")
    (tmp_path / ".env.self").symlink_to(".env.self")
    (tmp_path / "loop").symlink_to(".")
    found = {path.relative_to(tmp_path).as_posix() for path in known.env_files(tmp_path)}
    assert found == {*wanted, ".env.linked"}


def test_a_linked_folder_is_read(tmp_path):
    for folder in ("app", "shared"):
        (tmp_path / folder).mkdir()
    (tmp_path / "shared/.env").touch()
    (tmp_path / "app/config").symlink_to("../shared")
    assert list(known.env_files(tmp_path / "app")) == [tmp_path / "app/config/.env"]


def test_too_many_files_are_refused_by_name_and_the_hint_helps(tmp_path, monkeypatch):
    monkeypatch.setattr(dotenv, "MOST_ENTRIES", 20)
    for name in ["web/api/.env", *(f"data/a/{n}.png" for n in range(20))]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    with pytest.raises(WindError, match=r"over 20 files.*most are in .*/data$"):
        list(known.env_files(tmp_path))
    (tmp_path / "data/CACHEDIR.TAG").touch()
    assert list(known.env_files(tmp_path)) == [tmp_path / "web/api/.env"]


def test_a_large_file_is_read_and_a_huge_one_is_refused_unless_it_is_binary(tmp_path):
    (tmp_path / ".env").write_bytes(b"# filler\n" * 200_000)
    (tmp_path / "sky.env").touch()
    os.truncate(tmp_path / "sky.env", 2 * dotenv.LARGEST_FILE)
    assert list(known.env_files(tmp_path)) == [tmp_path / ".env"]
    os.truncate(tmp_path / ".env", dotenv.LARGEST_FILE + 1)
    with pytest.raises(WindError, match=r"\.env is over 16 MiB"):
        list(known.env_files(tmp_path))


def test_a_failing_disk_is_not_taken_for_an_empty_folder(tmp_path, monkeypatch):
    def failing(_):
        raise OSError(errno.EIO, "Input/output error")

    with monkeypatch.context() as patch, pytest.raises(WindError, match="Input/output error"):
        patch.setattr(os, "scandir", failing)
        list(known.env_files(tmp_path))


@pytest.mark.parametrize(
    "form",
    [
        'SETTINGS="{filler}\npassword={secret}"',
        "SETTINGS='{filler}\npostgres://app:{secret}@db/app'",
        "URLS=redis://:other-plum-77@a,redis://:{secret}@b",
    ],
)
def test_a_secret_is_read_at_the_end_of_a_long_value(form):
    assert SECRET in values(form.format(filler="and so on " * 4000, secret=SECRET))


def test_a_missing_worktree_has_no_env_files(tmp_path):
    assert list(known.env_files(tmp_path / "gone")) == []


def test_gathering_loads_no_scanner(tmp_path):
    code = "import sys, wind.scrub.known; sys.exit(bool({'hyperscan', 're2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], env={"HOME": str(tmp_path)}).returncode == 0
