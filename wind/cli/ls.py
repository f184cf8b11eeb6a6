import click


@click.command("ls")
def ls() -> None:
    """Not built yet."""
    raise click.UsageError("not built yet")
