"""`wind doctor`."""

import sys

import click

import wind
from wind.cli import output

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@click.command()
@output.json_option
def doctor(as_json: bool) -> None:
    """Check that traces will be captured and delivered.

    It also passes a made-up secret through the installed hook, the scrubber, the spool and a
    scratch store. Exits 1 if traces would be lost. The JSON is safe to paste into a bug report.
    """
    from wind.doctor import checks, report

    results = []
    for check in checks.run_all():
        results.append(check)
        if not as_json:
            status = output.styled(f"{check.status:<4}", fg=_COLOURS[check.status], bold=True)
            click.echo(f"{status}  {check.name:<16} {output.one_line(check.detail)}")
            if check.fix:
                click.echo(output.styled(f"{'':<22} fix: {output.one_line(check.fix)}", dim=True))
    healthy = all(check.status != "fail" for check in results)
    if as_json:
        safe = [report.anonymous(check) for check in results]
        output.emit_json({"wind_version": wind.__version__, "ok": healthy, "checks": safe})
    sys.exit(0 if healthy else 1)
