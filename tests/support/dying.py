"""Runs wind, and kills it with SIGKILL just before its Nth lasting step: dying.py N ARGUMENTS"""

import os
import signal
import sys

import peewee

from wind.__main__ import main

if __name__ == "__main__":  # A server's workers load this file too, and take the server with them.
    os.environ["DYING"] = f"{sys.argv.pop(1)} {os.getpid()}"
left, first = map(int, os.environ["DYING"].split())


def counted(step):
    def run(*arguments, **options):
        global left
        left -= 1
        if left == 0:
            os.kill(first, signal.SIGKILL)
            os.kill(os.getpid(), signal.SIGKILL)
        return step(*arguments, **options)

    return run


for name in ("fsync", "replace", "unlink"):
    setattr(os, name, counted(getattr(os, name)))
peewee.SqliteDatabase.commit = counted(peewee.SqliteDatabase.commit)
if __name__ == "__main__":
    main()
