"""Runs a server whose workers write nothing more once the index holds a passage."""

import threading

from wind.__main__ import main
from wind.store.database import Store
from wind.store.schema import passages

writing = Store.writing


def writing_until_indexed(store, scope):
    if store.row(passages.select()):
        threading.Event().wait()
    return writing(store, scope)


if __name__ == "__main__":
    main()
else:  # Its workers load this file too.
    Store.writing = writing_until_indexed
