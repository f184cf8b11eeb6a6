"""Runs wind, and kills it with SIGKILL just before its Nth lasting step: dying.py N ARGUMENTS"""

import os
import signal
import sys

import peewee

from wind.__main__ import main

left = int(sys.argv.pop(1))


def counted(step):
    def run(*arguments, **options):
        global left
        left -= 1
        if left == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return step(*arguments, **options)

    return run


for name in ("fsync", "replace", "unlink"):
    setattr(os, name, counted(getattr(os, name)))
peewee.SqliteDatabase.commit = counted(peewee.SqliteDatabase.commit)
main()
