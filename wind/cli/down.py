import click


@click.command("down")
def down() -> None:
    """Not built yet."""
    raise click.UsageError("not built yet")


@click.command("prune")
def prune() -> None:
    """Not built yet."""
    raise click.UsageError("not built yet")
