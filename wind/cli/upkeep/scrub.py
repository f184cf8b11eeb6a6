"""`wind scrub`."""

import shutil
import sys
import tempfile

import click

from wind.cli import output
from wind.model.manifest import Checkout
from wind.util import files


@click.command()
def scrub() -> None:
    """Copy stdin to stdout, through the scrubber that traces get.

    It reads all of its input first, since a secret may be recognised only after its first use.
    """
    from wind.capture.secrets import known_values

    checkout = Checkout.here()
    scrubber = known_values.scrubber(checkout.root if checkout else None)
    with tempfile.SpooledTemporaryFile(max_size=32 << 20) as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
        copy.seek(0)
        scrubber.learn(files.line_blocks(files.chunks(copy)))
        copy.seek(0)
        sys.stdout.buffer.writelines(scrubber.blocks(files.line_blocks(files.chunks(copy))))
    sys.stdout.buffer.flush()
    if scrubber.redactions and sys.stderr.isatty():
        output.say(f"{output.secrets_removed(scrubber.redactions)}.", dim=True)
