"""`wind config`."""

import click
import msgspec

from wind.cli import output
from wind.model import config as settings
from wind.model.manifest import Checkout
from wind.stream import choose
from wind.util import paths


@click.command()
@output.json_option
def config(as_json: bool) -> None:
    """Show the settings in effect here.

    They come from config.toml, the repository's .wind.toml and this checkout's manifest.
    """
    import toml

    checkout = Checkout.here()
    effective = {
        "home": str(paths.home()),
        "stream": choose.for_reading(None, checkout),
        **msgspec.to_builtins(settings.load()),
    }
    if checkout:
        repository = settings.load_repository(checkout.root / settings.REPOSITORY_FILE)
        effective["scrub"]["patterns"] += repository.scrub.patterns
        if manifest := checkout.manifest():
            effective["session"] = msgspec.to_builtins(manifest.descriptor())
    if as_json:
        output.emit_json(effective)
        return
    encoder = toml.TomlEncoder()
    # `toml` writes `\x` in a string as invalid TOML, and a JSON string is a valid TOML string.
    encoder.dump_funcs[str] = lambda text: msgspec.json.encode(text).decode()
    output.result(f"# Set in {paths.config()}\n{toml.dumps(effective, encoder).rstrip()}")
