"""The `attest` command.

A subcommand's module, and Django, load only when that subcommand runs. Loading them all would add 120 ms to an
import's 350 ms of start-up, and `check`, `write-back` and `verify` must run without Django.
"""

import enum
import functools
import pkgutil
from dataclasses import dataclass
from typing import Any

import click

from attest.core.errors import Refused


class Needs(enum.Enum):
    """What is made ready for a subcommand. One that needs less than DATABASE sees to the rest by itself."""

    NOTHING = enum.auto()
    DJANGO = enum.auto()
    DATABASE = enum.auto()


@dataclass(frozen=True)
class Subcommand:
    path: str
    summary: str
    needs: Needs = Needs.DATABASE


SUBCOMMANDS = {
    "serve": Subcommand("attest.serve:serve", "Serve the pages and the API.", Needs.NOTHING),
    "worker": Subcommand("attest.serve:worker", "Run a Celery worker.", Needs.NOTHING),
    "beat": Subcommand("attest.serve:beat", "Run the Celery scheduler.", Needs.NOTHING),
    "doctor": Subcommand("attest.doctor.commands:doctor", "Find out what is wrong, and how to mend it.", Needs.DJANGO),
    "tasks": Subcommand("attest.background.commands:tasks", "Show whether the background tasks are running."),
    "migrate": Subcommand("attest.core.upgrade:migrate", "Upgrade the database to this version.", Needs.DJANGO),
    "adopt": Subcommand("attest.adoption:adopt", "Change the secret key, base URL or time zone.", Needs.DJANGO),
    "import": Subcommand("attest.imports.commands:import_", "Import a folder of pages, a Git checkout or a table."),
    "sync": Subcommand("attest.connectors.commands:sync", "Bring connected sources up to date now."),
    "check": Subcommand(
        "attest.imports.checkout.commands:check", "Check a docs folder's front matter, with no database.", Needs.NOTHING
    ),
    "write-back": Subcommand(
        "attest.imports.checkout.commands:write_back", "Write review dates into a folder's front matter.", Needs.NOTHING
    ),
    "user": Subcommand("attest.documents.commands:user", "Add or deactivate people; print sign-in links."),
    "team": Subcommand("attest.accounts.commands:team", "Add people to teams."),
    "token": Subcommand("attest.accounts.commands:token", "Create, list and revoke API tokens."),
    "remind": Subcommand("attest.notifications.commands:remind", "Send the digests that are due."),
    "export": Subcommand("attest.reports.commands:export", "Export an audit pack, the history or a report."),
    "verify": Subcommand(
        "attest.history.proofs.commands:verify", "Check an audit pack or a bundle, with no database.", Needs.NOTHING
    ),
    "backup": Subcommand("attest.backups.commands:backup", "Write everything to one file.", Needs.DJANGO),
    "restore": Subcommand("attest.backups.commands:restore", "Load a backup into an empty database.", Needs.DJANGO),
    "policy": Subcommand("attest.policy.commands.policy:policy", "Show, check or apply the scoring policy."),
    "shadow": Subcommand("attest.policy.commands.comparisons:shadow", "Compare two policies on recorded result lists."),
    "evaluate": Subcommand("attest.policy.commands.comparisons:evaluate", "Measure ranking quality for each class."),
    "fit": Subcommand("attest.policy.commands.fit:fit", "Estimate half-lives from an engagement log."),
    "why": Subcommand("attest.policy.commands.why:why", "Explain why one document ranks above another."),
    "simulate": Subcommand(
        "attest.policy.commands.simulate:simulate", "Write an invented corpus and logs to try tuning on.", Needs.NOTHING
    ),
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            return None
        return _load_command(SUBCOMMANDS[cmd_name])

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Lists the subcommands without loading them."""
        rows = [(name, subcommand.summary) for name, subcommand in SUBCOMMANDS.items()]
        with formatter.section("Commands"):
            formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        """Shows a refusal, a file's error or a database outage as one line, without a traceback."""
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, click.ClickException, click.exceptions.Exit):
            raise
        except (Refused, OSError) as error:
            raise click.ClickException(str(error)) from None
        except Exception as error:
            from attest.core.outages import OUTAGES, describe_for_command

            if isinstance(error, OUTAGES):
                raise click.ClickException(describe_for_command(error)) from None
            raise


@functools.cache
def _load_command(subcommand: Subcommand) -> click.Command:
    if subcommand.needs is not Needs.NOTHING:
        from attest.core.startup import start_django

        start_django()

    command: click.Command = pkgutil.resolve_name(subcommand.path)
    if subcommand.needs is Needs.DATABASE:
        _prepare_database_before(command)
    return command


def _prepare_database_before(command: click.Command) -> None:
    """Wraps each callback, so that `--help` and a mistyped option, which never reach it, touch no database."""
    from attest.adoption import admit_command
    from attest.core.upgrade import prepare_for_command

    if isinstance(command, click.Group):
        for child in command.commands.values():
            _prepare_database_before(child)
        return

    callback = command.callback
    assert callback is not None

    def prepare_and_run(**arguments: Any) -> Any:
        prepare_for_command()
        admit_command()
        return callback(**arguments)

    command.callback = prepare_and_run


@click.group(cls=LazyGroup)
@click.version_option(package_name="doc-attest")
def main() -> None:
    """Attest: reviews that owners make in a click, auditors can prove and retrievers can rank by."""
