"""Which ignored files are deleted, which are kept unasked, and which hold a removal up."""

import os
import shutil
import sys
import time

import pytest

from tests.worktrees.hosting import write
from wind.model.manifest import Checkout
from wind.worktrees.down import status

TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"
PACKAGES = "env/lib/python3.11/site-packages"


@pytest.fixture
def sort(ada):
    """Gives the files that would hold a removal up, and those that would be kept unasked."""
    (ada.repo / ".git/info/exclude").write_text("*\n")

    def look():
        found = status.inspect(Checkout.require(ada.repo))
        return set(found.ignored), set(found.likely_built)

    return look


def write_at(root, minutes_ago, files):
    write(root, files)
    for name in files:
        os.utime(root / name, (time.time() - 60 * minutes_ago,) * 2)


def test_a_name_alone_deletes_nothing(ada, sort):
    work = {"src/build/parser.py", "docs/coverage/plan.md", "data/CACHEDIR.TAG", "a.pyc/notes"}
    unproven = {"build/a.o", "web/dist/a.js", "x/node_modules/p/a.js", ".next/a", "a.egg-info/b"}
    unproven |= {"src/__pycache__/notes.py", ".venv/bin/python", "target/CACHEDIR.TAG"}
    write(ada.repo, dict.fromkeys(work | unproven, "mine") | {"data/CACHEDIR.TAG": TAG})
    write(ada.repo, {"src/__pycache__/a.pyc": "", "web/package.json": "{}"})
    ada.git("add", "-f", "web/package.json")

    assert sort() == (work, unproven)


def test_a_tools_folder_goes_but_for_what_that_tool_never_writes(ada, sort):
    crate = "a-0123456789abcdef"
    cargo = (f"debug/deps/{crate}.d", f"debug/deps/lib{crate}.rlib", "debug/.cargo-lock")
    made = {f"a/target/{name}" for name in cargo} | {".pytest_cache/v/cache/nodeids"}
    made |= {".next/build-manifest.json", f".next/static/{crate}.js", "p.egg-info/PKG-INFO"}
    mine = ("plot.csv", "try/main.rs", "debug/notes", "debug/deps/a.md", "runs/1.db", "debug/go")
    typed = {f"a/target/{name}" for name in mine} | {".pytest_cache/v/todo.txt"}
    typed |= {".next/fix.js", ".next/mine/page.js", ".next/server/plan.md", "p.egg-info/a.txt"}
    typed |= {".mypy_cache/3.11/os/path.pyi", ".mypy_cache/3.11/mine.data.json"}
    typed |= {".next/server/mine.js", ".next/my-manifest.json", ".next/cache/webpack/a/notes"}
    typed |= {"a/target/debug/mine.d", "a/target/debug/mine.a", "a/target/doc/mine.html"}
    typed |= {f"a/target/debug/build/{crate}/out/mine.rs", ".next/server/wide.js"}
    tags = [f"{one}/CACHEDIR.TAG" for one in ("a/target", ".pytest_cache", ".mypy_cache")]
    write(ada.repo, dict.fromkeys(made | typed, "#!/bin/sh") | dict.fromkeys(tags, TAG))
    write(ada.repo, {".mypy_cache/3.11/os/path.data.json": '{".class":"MypyFile"}'})
    write(ada.repo, {"a/target/debug/liba.a": "!<arch>\n\0\0\0"})
    (ada.repo / ".next/server/wide.js").write_text("// Привет", encoding="utf-16")
    (ada.repo / "a/target/debug/go").chmod(0o755)
    shutil.copy(sys.executable, ada.repo / "a/target/debug/a")
    (ada.repo / "node_modules").symlink_to(ada.home)

    assert sort() == (set(), typed)


def test_node_modules_goes_but_for_what_was_typed_into_it(ada, sort):
    root = ada.repo / "node_modules"
    packages = ("p", "@scope/q", "p/node_modules/r", ".pnpm/s@1/node_modules/s")
    installed = [f"{one}/{name}" for one in packages for name in ("package.json", "lib/a.js")]
    write_at(root, 60, dict.fromkeys(installed, ""))
    write_at(root, 30, {"p/before-the-last-install.js": "", "own/a.js": "", "notes": ""})
    write_at(root, 10, {"new/package.json": "", ".package-lock.json": ""})
    write_at(root, 9.5, {"new/patch.js": "", ".bin/mine": "", ".cache/babel/mine.js": ""})
    write(root, {".bin/shim": "#!/bin/sh\nbasedir=$(dirname $0)", ".cache/plan.md": ""})
    write(root, {".cache/babel/0123456789abcdef.json": ""})

    typed = ("p/before-the-last-install.js", "own/a.js", "notes", "new/patch.js")
    typed += (".bin/mine", ".cache/plan.md", ".cache/babel/mine.js")
    assert sort() == (set(), {f"node_modules/{name}" for name in typed})


def test_a_python_environment_goes_but_for_what_was_typed_into_it(ada, sort):
    ada.run(sys.executable, "-m", "venv", "--without-pip", "env")
    record = 'p/a.py,,\np/b.py,,\n"p/c,d.py",,\n../../../bin/p,,\np-1.dist-info/RECORD,,\n'
    files = dict.fromkeys(["p/a.py", "p/c,d.py", "p/mine.py", "../../../bin/p"], "")
    write_at(ada.repo / PACKAGES, 10, files | {"p-1.dist-info/RECORD": record})
    write(ada.repo, {f"{PACKAGES}/p/b.py": "patched", "env/.env": "A=1"})
    write_at(ada.repo, -10, {"env/bin/activate": "export A=1"})

    typed = {f"{PACKAGES}/p/b.py", f"{PACKAGES}/p/mine.py", "env/.env", "env/bin/activate"}
    assert sort() == (set(), typed)
