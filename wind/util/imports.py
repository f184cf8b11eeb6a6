"""Puts off imports that a command seldom needs, since importing is most of its time."""

import importlib.util
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from types import ModuleType
from typing import Any


def deferred(*names: str) -> AbstractContextManager[None]:
    """Within the block, `import NAME` gives a proxy, which imports the module when it is used."""
    return _standing_in({name: _Proxy(name) for name in names})


def without_init(*packages: str) -> AbstractContextManager[None]:
    """Within the block, a package's modules are imported without running its `__init__.py`."""
    specs = (importlib.util.find_spec(name) for name in packages if name not in sys.modules)
    return _standing_in({x.name: importlib.util.module_from_spec(x) for x in specs if x})


def hidden(name: str) -> AbstractContextManager[None]:
    """Within the block, a module seems not to be installed."""
    return _standing_in({name: None})


@contextmanager
def _standing_in(stand_ins: Mapping[str, Any]) -> Iterator[None]:
    """Put stand-ins in the place of those modules that are not yet imported."""
    for name, stand_in in stand_ins.items():
        sys.modules.setdefault(name, stand_in)
    try:
        yield
    finally:
        for name, stand_in in stand_ins.items():
            _withdraw(name, stand_in)


def _withdraw(name: str, stand_in: object) -> None:
    if sys.modules.get(name) is stand_in:
        sys.modules.pop(name, None)


class _Proxy(ModuleType):  # importlib's LazyLoader would load at the import statement itself.
    def __getattr__(self, attribute: str) -> Any:
        _withdraw(self.__name__, self)
        return getattr(importlib.import_module(self.__name__), attribute)
