"""The processor time that one page may spend on making text pretty."""

import time

SECONDS = 1.0
CODE_SHARE = 0.5  # Code gives way first: without colour it reads better than prose without form.


class Budget:
    def __init__(self) -> None:
        self._began = time.thread_time()

    def allows_prose(self) -> bool:
        return time.thread_time() - self._began < SECONDS

    def allows_code(self) -> bool:
        return time.thread_time() - self._began < SECONDS * CODE_SHARE
