"""These fetch wind's dependencies, so they pass on how this machine reaches its package index."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from scripts import make_man
from tests.support.person import BIN, ROOT, needs
from tests.support.scripted import Claude

INDEX_SETTINGS = (
    "PIP_",
    "UV_",
    "SSL_CERT_",
    "REQUESTS_CA_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
)
INDEX = {
    name: value for name, value in os.environ.items() if name.upper().startswith(INDEX_SETTINGS)
}

SITE = f"lib/python3.{sys.version_info.minor}/site-packages"
NO_PIP = "import sys; sys.modules['ensurepip'] = None"


@pytest.fixture
def checkout(ada):
    """The project as it stands, committed, and in a path with a space."""
    copy = ada.home / "wind source"
    ignored = shutil.ignore_patterns(".*", "__pycache__", "tests", "dist")
    shutil.copytree(ROOT, copy, ignore=ignored)
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "wind"]):
        ada.git(*command, cwd=copy)
    ada.env["PATH"] = f"{ada.home}/bin:/usr/bin:/bin"
    return copy


def assert_works(ada, wind):
    ada.run(wind, "setup")
    ada.lend_rules()
    worktree = Path(ada.run(wind, "up", "fix-login", "--no-launch").stdout.strip())
    Claude(ada, worktree).turn("Hello from an install").end().person.settle()
    assert "Hello from an install" in ada.run(wind, "show").stdout
    return worktree


def test_install_upgrade_and_uninstall(ada, checkout):
    data = ada.home / "my data"
    env = {**INDEX, "PYTHON": os.path.realpath(sys.executable), "XDG_DATA_HOME": str(data)}
    env["PIP_COMPILE"] = "false"  # Compiling what wind never imports is a third of this test.
    wind = ada.home / ".local/bin/wind"

    assert "not on your PATH" in ada.run(checkout / "install.sh", env=env).stderr
    worktree = assert_works(ada, wind)
    assert (data / "man/man1/wind-up.1").read_text().startswith(".TH WIND-UP")

    (checkout / "wind/__init__.py").write_text('__version__ = "99.0"\n')
    ada.run(checkout / "install.sh", env=env)
    Claude(ada, worktree).turn("After the upgrade").end().person.settle()
    newest = json.loads(ada.run(wind, "show", "--json").stdout)
    assert newest["metadata"]["provenance"]["environment"]["wind_version"] == "99.0"

    ada.run(checkout / "install.sh", "--uninstall", env=env)
    assert (json.loads(ada.settings.read_text()), wind.is_symlink()) == ({}, False)
    assert [path.name for path in data.rglob("*")] == ["man", "man1"]
    assert len(ada.traces()) == 2


def test_where_there_is_no_wheel_the_installer_says_what_compiling_needs(ada, checkout):
    ada.fake_agent("", name="apk")
    (ada.home / "bin/uv").symlink_to(BIN / "uv")
    real = os.path.realpath(sys.executable)
    # Like Debian's Python, it gives the environment no pip. uv then does the work, more quickly.
    python = (
        f'"{real}" "$@" && if [ "$2" = venv ]; then echo "{NO_PIP}" >"$5/{SITE}/no-pip.pth"; fi'
    )
    ada.fake_agent(python, name="python3")

    done = ada.run(
        checkout / "install.sh", env={"UV_NO_INDEX": "1", "UV_OFFLINE": "1"}, check=False
    )

    assert (done.returncode, "apk add build-base" in done.stderr) == (1, True)
    assert not (ada.home / ".local/share/wind").exists()


@pytest.mark.xdist_group("downloads")
@pytest.mark.parametrize("form", ["wheel", "git"])
def test_an_install_works_without_the_checkout(ada, checkout, form, tmp_path_factory):
    cache = {"UV_CACHE_DIR": str(tmp_path_factory.getbasetemp() / "uv")}
    env, venv = INDEX | cache, ada.home / "venv"
    ada.run(BIN / "uv", "venv", "--python", sys.executable, venv, env=env)
    source = f"wind @ git+{checkout.as_uri()}"
    if form == "wheel":
        build = ("build", "--python", sys.executable, "-o", ada.home / "dist", checkout)
        ada.run(BIN / "uv", *build, env=env)
        [source] = ada.home.glob("dist/*.whl")

    ada.run(BIN / "uv", "pip", "install", "--python", venv, source, env=env)
    shutil.rmtree(checkout)

    assert_works(ada, venv / "bin/wind")
    assert (venv / "share/man/man1/wind.1").is_file()


def test_the_man_pages_are_those_of_todays_cli():
    on_disk = {path.name: path.read_text() for path in make_man.FOLDER.glob("*")}

    assert on_disk == dict(make_man.pages()), "run: .venv/bin/python scripts/make_man.py"


def test_the_man_pages_render_without_warnings(ada):
    needs(shutil.which("man"), "man")

    for page in make_man.FOLDER.glob("*"):
        done = ada.run("man", "--warnings", "-l", page)
        assert ("SYNOPSIS" in done.stdout, done.stderr) == (True, "")
