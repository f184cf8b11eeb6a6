"""A bare repository as the remote, a teammate's clone of it, and what these tests share."""

import shlex
from pathlib import Path


class Origin:
    def __init__(self, person):
        self.person = person
        self.path, self.clone = person.home / "origin.git", person.home / "teammate"
        person.git("clone", "-q", "--bare", ".", self.path)
        person.git("remote", "add", "origin", self.path)
        person.git("fetch", "-q", "origin")
        person.git("clone", "-q", self.path, self.clone)

    def git(self, *arguments, **options):
        return self.person.git(*arguments, cwd=self.clone, **options)

    def push(self, files, to="main", start="main"):
        """A teammate's commit on top of `start`. `to` is a branch, or a whole ref."""
        self._stand_on(start)
        commit = self.person.commit(f"Change {', '.join(files)}", files, self.clone)
        self.git("push", "-q", "origin", f"HEAD:{to if '/head' in to else f'refs/heads/{to}'}")
        return commit

    def land(self, branch, how, into="main"):
        """As a code host's button does: it merges, and deletes the branch there."""
        self.person.git("push", "-qf", "origin", branch)
        self._stand_on(into)
        if how == "squash":
            self.git("merge", "-q", "--squash", f"origin/{branch}")
            self.git("commit", "-qm", f"Squash {branch}")
        elif how == "rebase":
            self.git("checkout", "-q", "--detach", f"origin/{branch}")
            self.git("rebase", "-q", f"origin/{into}")
        else:
            option = {"merge": "--no-ff", "fast-forward": "--ff-only"}[how]
            self.git("merge", "-q", option, "-m", f"Merge {branch}", f"origin/{branch}")
        self.git("push", "-q", "origin", f"HEAD:refs/heads/{into}", f":{branch}")
        self.person.git("update-ref", "-d", f"refs/remotes/origin/{branch}")

    def unplug(self):
        self.path.rename(self.path.with_suffix(".away"))

    def _stand_on(self, branch):
        self.git("fetch", "-q", "--prune")
        self.git("checkout", "-q", "--detach", f"origin/{branch}")


def branches(person):
    return person.git("branch", "--format=%(refname:short)").split()


def head(person, worktree):
    return person.git("rev-parse", "HEAD", cwd=worktree)


def board(person, *options, **where):
    return {row["name"]: row for row in person.json("ls", *options, **where)}


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)


def add_submodule(person, name="lib"):
    library = person.home / f"{name}-upstream"
    person.git("init", "-q", "-b", "main", library)
    person.commit("Start", {"lib.py": "one\n", ".gitignore": "*.db\n"}, library)
    person.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library, name)
    person.commit(f"Add {name}")
    return library


def printed_commands(done):
    return [line.strip() for line in done.stdout.split("\n") if line.startswith("  ")]


def get_back(person, done):
    """Runs what `wind down --force` printed, and gives the worktree that results."""
    restored = None
    for command in printed_commands(done):
        if command.startswith("wind up"):
            restored = Path(person.wind(*shlex.split(command)[1:], "--no-launch").stdout.strip())
        elif command.startswith("cp "):
            restored = restored or person.up("restored")
            person.run("sh", "-c", command, cwd=restored, input="y\n" * 9)
    return restored
