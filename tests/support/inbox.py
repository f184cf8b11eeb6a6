"""Collects what a person's `notify.command` is given."""

import json

from tests.support.person import wait_for


class Inbox:
    def __init__(self, person, then="", timeout=120):
        self._path = person.home / "inbox"
        self._path.touch()
        command = json.dumps(f"cat >> inbox; {then}")  # It runs in the home folder.
        person.configure(f"[notify]\ncommand = {command}\ntimeout = {timeout}\n")

    def all(self):
        return [json.loads(line) for line in self._path.read_text().split("\n")[:-1]]

    def after(self, count):
        """Each state and message, once that many have come."""
        wait_for(lambda: len(self.all()) >= count)
        return [(one["state"], one["last_message"]) for one in self.all()]
