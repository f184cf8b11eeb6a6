"""Puts off imports that a command seldom needs, since importing is most of its time."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any


@contextmanager
def deferred(*names: str) -> Iterator[None]:
    """Within the block, `import NAME` gives a proxy, which imports the module when it is used."""
    proxies = {name: _Proxy(name) for name in names if name not in sys.modules}
    sys.modules.update(proxies)
    try:
        yield
    finally:
        for proxy in proxies.values():
            _withdraw(proxy)


@contextmanager
def hidden(name: str) -> Iterator[None]:
    """Within the block, a module that is not yet imported seems not to be installed."""
    sys.modules.setdefault(name, None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules[name] is None:
            del sys.modules[name]


class _Proxy(ModuleType):  # importlib's LazyLoader would load at the import statement itself.
    def __getattr__(self, attribute: str) -> Any:
        _withdraw(self)
        return getattr(importlib.import_module(self.__name__), attribute)


def _withdraw(proxy: _Proxy) -> None:
    if sys.modules.get(proxy.__name__) is proxy:
        del sys.modules[proxy.__name__]
