"""Printing what `gobot run --rehearse` found."""

import json
from dataclasses import asdict

import typer

from gobot.practice.runs.report import AccountReport, RehearsalReport
from gobot.text import printable


def print_report(report: RehearsalReport, *, as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps(asdict(report), default=str))
        return
    lines = [line for account in report.accounts for line in (*_account_lines(account), "")]
    lines += [f"Warning: {problem}" for problem in report.problems]
    if not report.complete:
        lines.append("The rehearsal was stopped before its end.")
    lines.append(f"The rehearsal's games are in {report.state_dir}, apart from the real records.")
    for line in lines:
        typer.echo(printable(line))


def _account_lines(account: AccountReport) -> list[str]:
    accepted = [one for one in account.challenges if one.accepted]
    declined = [one for one in account.challenges if not one.accepted]
    answers = f"accepted {len(accepted)}, declined {len(declined)}, " if account.challenges else ""
    lines = [f"Account {account.name} ({account.kind.upper()}): {answers}played {len(account.games)}"]
    lines += [f"  accepted  {one.challenger}: {one.terms}; level {one.level}" for one in accepted]
    for one in declined:
        lines += [f"  declined  {one.challenger}: {one.terms}", f"            {one.reason}"]
    for game in account.games:
        outcome = f"{game.result} as {game.color}, {game.moves} moves, {game.degraded} degraded"
        lines += [f"  played    {game.opponent}: {game.terms}", f"            {outcome}"]
    if account.fault:
        lines.append(f"  could not play: {account.fault}")
    return lines
