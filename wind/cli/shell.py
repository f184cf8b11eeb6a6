import click


@click.command("shell-init")
def shell_init() -> None:
    """Not built yet."""
    raise click.UsageError("not built yet")


@click.command("cd")
def cd() -> None:
    """Not built yet."""
    raise click.UsageError("not built yet")
