"""The processor time that one page may spend on Markdown and syntax highlighting."""

import time

SECONDS = 1.0
CODE_SHARE = 0.5  # Highlighting stops first: plain code reads better than unrendered Markdown.


class Budget:
    def __init__(self) -> None:
        self._began = time.thread_time()

    def allows_prose(self) -> bool:
        return time.thread_time() - self._began < SECONDS

    def allows_code(self) -> bool:
        return time.thread_time() - self._began < SECONDS * CODE_SHARE
