"""Compares this process's settings with the database's. docs/reference/configuration.md gives the rules."""

import functools
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.conf import settings
from django.utils.crypto import salted_hmac

from attest.core.errors import Refused
from attest.installation.models import SharedSetting

SECRET_KEY = "ATTEST_SECRET_KEY"
BASE_URL = "ATTEST_BASE_URL"
TIME_ZONE = "ATTEST_TIME_ZONE"
NAMES = (SECRET_KEY, BASE_URL, TIME_ZONE)

CONSEQUENCES = {
    SECRET_KEY: (
        "Under a new key everyone must sign in again, the review links that have been sent stop working, and the "
        "credentials of sources and channels must be entered again. API tokens and the history are not affected."
    ),
    BASE_URL: (
        "The links that have been sent still lead to the old address, and a sign-in provider needs the new "
        "redirect address."
    ),
    TIME_ZONE: (
        "Due dates are worked out again in the new zone. A date that was imported without a time is midnight in the "
        "old zone, so further west it reads as the day before."
    ),
}


class SettingsDiffer(Refused):
    status = 503


def describe_differences() -> list[str]:
    """For each setting that differs: how, and how to mend it. Changes nothing, and needs an up-to-date database."""
    return [_describe(setting) for setting in find_differing(SharedSetting.objects.order_by("name"))]


def check() -> None:
    differences = describe_differences()
    if differences:
        raise SettingsDiffer("\n".join(differences))


def find_differing(remembered: Iterable[SharedSetting]) -> list[SharedSetting]:
    return [setting for setting in remembered if not _matches(setting)]


def get_own_value(name: str) -> str:
    """This process's value, as it would be remembered. The address last served is not, as it may change any day."""
    if name == SECRET_KEY:
        return secret_key_id()
    if name == TIME_ZONE:
        return settings.TIME_ZONE
    return _normalize_url(settings.BASE_URL) if settings.BASE_URL_IS_SET else ""


def secret_key_id() -> str:
    """Tells one secret key from another, and gives neither away. Backups hold it too, so the salt never changes."""
    return salted_hmac("attest.backup", "", algorithm="sha256").hexdigest()[:8]


def _matches(setting: SharedSetting) -> bool:
    if setting.name == TIME_ZONE:
        return _is_same_zone(setting.value, settings.TIME_ZONE)
    if setting.name == BASE_URL:
        return setting.value == _normalize_url(settings.BASE_URL)
    return setting.value == secret_key_id()


def _describe(setting: SharedSetting) -> str:
    if setting.is_provisional:
        return (
            f"{setting.name} differs from that of the first process after the last upgrade or restore, and no server "
            f"has started since. If it is right here, start `attest serve` with it, "
            f"or run `attest adopt {setting.name}`."
        )

    if setting.name == SECRET_KEY:
        difference = (
            f"{SECRET_KEY} is not the key that this installation uses. Set it to that key; one that Attest made is "
            "in the file secret-key in the server's data folder."
        )
    else:
        own_value = get_own_value(setting.name) or "not set"
        difference = f"{setting.name} is {own_value} here, but this installation uses {setting.value}. Set it to that."
    return f"{difference} To change it on purpose, run `attest adopt {setting.name}` with the new setting."


def _normalize_url(url: str) -> str:
    url = url.lower()
    return url.removesuffix(":443" if url.startswith("https:") else ":80")


@functools.cache
def _is_same_zone(remembered_name: str, own_name: str) -> bool:
    """A zone may have several names, such as UTC and Etc/UTC. So two names are compared by what their clocks show."""
    if remembered_name == own_name:
        return True
    try:
        remembered = ZoneInfo(remembered_name)
    except ZoneInfoNotFoundError:
        return False

    own = ZoneInfo(own_name)
    moments = (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(days=day) for day in range(0, 70 * 365, 5))
    return all(moment.astimezone(remembered).utcoffset() == moment.astimezone(own).utcoffset() for moment in moments)
