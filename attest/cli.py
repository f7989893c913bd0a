"""The `attest` command. A subcommand's module, and Django, load only when that subcommand runs."""

import pkgutil
import sys
from typing import Any

import click

from attest.core.errors import Refused

COMMANDS = {
    "serve": ("attest.serve:serve", "Serve the pages and the API."),
    "worker": ("attest.serve:worker", "Run a Celery worker."),
    "beat": ("attest.serve:beat", "Run the Celery scheduler."),
    "import": ("attest.imports.commands:import_", "Import a Markdown folder, a Git checkout or a table."),
    "sync": ("attest.connectors.syncing:sync", "Bring connected sources up to date now."),
    "check": ("attest.imports.check:check", "Check a docs folder's front matter, with no database."),
    "user": ("attest.accounts.commands:user", "Add or deactivate people; print sign-in links."),
    "team": ("attest.accounts.commands:team", "Add people to teams."),
    "token": ("attest.accounts.commands:token", "Create, list and revoke API tokens."),
    "remind": ("attest.notifications.commands:remind", "Send the digests that are due."),
    "export": ("attest.reports.commands:export", "Export the register, the history or a report."),
    "verify": ("attest.history.proofs.commands:verify", "Check a history bundle, with no database."),
    "backup": ("attest.backups.commands:backup", "Write everything to one file."),
    "restore": ("attest.backups.commands:restore", "Load a backup into an empty database."),
    "policy": ("attest.policy.commands:policy", "Show, check or apply the scoring policy."),
    "shadow": ("attest.policy.commands:shadow", "Compare two policies on recorded result lists."),
    "evaluate": ("attest.policy.commands:evaluate", "Measure ranking quality for each class."),
    "fit": ("attest.policy.commands:fit", "Estimate half-lives from an engagement log."),
    "why": ("attest.policy.commands:why", "Explain why one document ranks above another."),
    "simulate": ("attest.policy.simulate:simulate", "Write an invented corpus and logs to try tuning on."),
}
SELF_CONTAINED = {"serve", "worker", "beat", "check", "verify", "simulate"}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if cmd_name not in SELF_CONTAINED:
            from attest.core.startup import boot

            boot(migrate="--help" not in sys.argv)
        command: click.Command = pkgutil.resolve_name(COMMANDS[cmd_name][0])
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, click.ClickException, click.exceptions.Exit):
            raise
        except (Refused, OSError) as error:
            raise click.ClickException(str(error)) from None
        except Exception as error:
            from attest.core.outages import OUTAGES, describe

            if isinstance(error, OUTAGES):
                raise click.ClickException(f"{describe(error)} ({error})") from None
            raise


@click.group(cls=Commands)
@click.version_option(package_name="doc-attest")
def main() -> None:
    """Attest: reviews that owners make in a click, auditors can prove and retrievers can rank by."""
