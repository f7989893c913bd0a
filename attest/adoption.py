"""Decides when a process's settings become the installation's: at a first start, or by `attest adopt`."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import click
from django.conf import settings
from django.db import transaction

from attest.core import data_folder, schema
from attest.core.errors import Refused
from attest.core.loopback import is_loopback
from attest.core.upgrade import prepare_for_command
from attest.documents.models import Document
from attest.history.events import OPERATOR
from attest.history.log import Head, head, lock_register, writing
from attest.installation import shared_settings
from attest.installation.models import SharedSetting
from attest.installation.shared_settings import BASE_URL, CONSEQUENCES, NAMES, SECRET_KEY, TIME_ZONE
from attest.notifications.models import Channel


@click.command()
@click.argument("names", nargs=-1, required=True, type=click.Choice(NAMES), metavar="SETTING...")
def adopt(names: tuple[str, ...]) -> None:
    """Change ATTEST_SECRET_KEY, ATTEST_BASE_URL or ATTEST_TIME_ZONE for the whole installation.

    Set the variable to its new value, and give its name here. Then restart every process with the new value.
    To go back, do the same with the old value.
    """
    prepare_for_command()
    with _locked():
        _remember_missing(names)
        differing = shared_settings.find_differing(SharedSetting.objects.filter(name__in=names))
        _change(differing)
        SharedSetting.objects.filter(name__in=names).update(is_provisional=False)

    if not differing:
        click.echo(f"The installation uses this shell's {' and '.join(names)}. Nothing had to change.")
        return
    _report(differing)
    click.echo("Restart every process with the new setting. Until then, they record nothing and send no digest.")


def admit_command() -> None:
    """Refuses a command whose settings are not the installation's."""
    _remember_first_settings()
    if _may_choose_first_zone():
        with _locked():
            if _may_choose_first_zone():
                _change(list(SharedSetting.objects.filter(name=TIME_ZONE)))
    shared_settings.check()


def admit_background_process(*, sends_messages: bool) -> None:
    """Refuses a worker or beat whose settings are not the installation's. It never changes them."""
    _remember_first_settings()
    shared_settings.check()
    if sends_messages and _would_guess_links():
        raise Refused(
            f"{BASE_URL} is not set, so the links in this worker's messages would lead to {settings.BASE_URL}. "
            "Set it, for every process, to the address at which people reach Attest."
        )


def admit_server() -> None:
    """Refuses a server whose settings are not the installation's, unless those were never really chosen."""
    # The usual start takes no lock, so it does not wait for an import.
    own_names = {name for name in NAMES if shared_settings.get_own_value(name)}
    settled_names = set(SharedSetting.objects.filter(is_provisional=False).values_list("name", flat=True))
    if own_names == settled_names and not shared_settings.describe_differences():
        return

    with _locked():
        _remember_missing(NAMES)
        differing = shared_settings.find_differing(SharedSetting.objects.all())
        replaceable = [setting for setting in differing if _may_server_replace(setting)]
        _change(replaceable)
        shared_settings.check()
        SharedSetting.objects.update(is_provisional=False)
    _report(replaceable)


@contextmanager
def _locked() -> Iterator[None]:
    """One transaction, with the locks of a write in their usual order. Of processes that start together, one wins."""
    with transaction.atomic():
        schema.check_not_upgraded()
        lock_register()
        yield


def _remember_first_settings() -> None:
    """Leaves the base URL to the server, so that one command with a base URL does not bind a trial to it."""
    names = [SECRET_KEY, TIME_ZONE]
    if SharedSetting.objects.filter(name__in=names).count() < len(names):
        with _locked():
            _remember_missing(names, is_provisional=head() != Head(revision=0, length=0))


def _remember_missing(names: Collection[str], *, is_provisional: bool = False) -> None:
    remembered = SharedSetting.objects.in_bulk()
    for name in names:
        if name not in remembered:
            _store(name, is_provisional=is_provisional)


def _change(old_settings: Collection[SharedSetting]) -> None:
    """Puts this process's values in their place. The write refuses if any other setting differs, which undoes it."""
    if not old_settings:
        return
    for old in old_settings:
        _store(old.name, is_provisional=False)

    with writing(OPERATOR) as write:
        for old in old_settings:
            if old.name == SECRET_KEY:
                # The history goes to outsiders, who could test guesses at a key against its fingerprint.
                write.record("setting_changed", subject=old.name)
            else:
                after = {"value": shared_settings.get_own_value(old.name)}
                write.record("setting_changed", subject=old.name, before={"value": old.value}, after=after)


def _store(name: str, *, is_provisional: bool) -> None:
    value = shared_settings.get_own_value(name)
    if not value:
        SharedSetting.objects.filter(name=name).delete()
        return

    SharedSetting(name=name, value=value, is_provisional=is_provisional).save()
    if name == TIME_ZONE:
        # Late, as every command loads this module and few come here.
        from attest.documents.actions.policy import update_due_dates

        update_due_dates()


def _may_server_replace(setting: SharedSetting) -> bool:
    if setting.is_provisional or settings.DEMO:
        return True
    if setting.name == BASE_URL:
        return is_loopback(setting.value)
    return setting.name == TIME_ZONE and _may_choose_first_zone()


def _may_choose_first_zone() -> bool:
    """Until there are documents, a zone may take the place of the default."""
    if settings.TIME_ZONE == "UTC":
        return False
    has_default = SharedSetting.objects.filter(name=TIME_ZONE, value="UTC")
    return bool(shared_settings.find_differing(has_default)) and not Document.objects.exists()


def _would_guess_links() -> bool:
    """Beside a server that has no base URL either, a worker knows the address last served."""
    if settings.BASE_URL_IS_SET or data_folder.has_address(settings.DATA_DIR):
        return False
    return bool(settings.EMAIL_URL or settings.SLACK_BOT_TOKEN) or Channel.objects.exists()


def _report(old_settings: Collection[SharedSetting]) -> None:
    for old in old_settings:
        if old.name == SECRET_KEY:
            click.echo(f"{SECRET_KEY} has changed.")
        else:
            new_value = shared_settings.get_own_value(old.name) or "the address last served"
            click.echo(f"{old.name} has changed from {old.value} to {new_value}.")
        click.echo(CONSEQUENCES[old.name])
