"""Adds and changes chat channels and webhooks. They carry titles and names outside, so each change is an event."""

import base64
import secrets

from django.utils import timezone

from attest.accounts.names import team_name
from attest.core import encryption
from attest.core.errors import Refused
from attest.history.events import Actor
from attest.history.log import writing
from attest.notifications import notices, outbox
from attest.notifications.models import Channel, Message


def add_chat(kind: Channel.Kind, team: str, url: str, *, actor: Actor) -> Channel:
    return _add(Channel(kind=kind, team=team_name(team)), url, actor)


def add_webhook(topic: Channel.Topic, url: str, *, actor: Actor) -> str:
    """Returns the signing secret, which is never shown again."""
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    _add(Channel(kind=Channel.Kind.WEBHOOK, topic=topic, secret=encryption.encrypt(secret)), url, actor)
    return secret


def switch(channel: Channel, *, on: bool, actor: Actor) -> None:
    """A webhook that is switched on again goes on from where it stopped."""
    with writing(actor) as write:
        if Channel.objects.filter(pk=channel.pk, enabled=not on).update(enabled=on):
            write.record("channel_enabled" if on else "channel_disabled", subject=str(channel))
            if on:
                outbox.retry(Message.objects.filter(channel=channel))


def remove(channel: Channel, *, actor: Actor) -> None:
    with writing(actor) as write:
        write.record("channel_removed", subject=str(channel))
        channel.delete()


def send_test(channel: Channel) -> None:
    if channel.team:
        text = f"This channel will get a digest for {channel.team}, at most once a week."
        outbox.post([outbox.for_channel(channel, Message.Kind.NOTICE, subject="A test from Attest", body=text)])
    else:
        outbox.post([notices.for_webhook(channel, "", "test", timezone.now(), {})])


def _add(channel: Channel, url: str, actor: Actor) -> Channel:
    channel.host, channel.url = _checked_host(url), encryption.encrypt(url)
    with writing(actor) as write:
        if channel.team and Channel.objects.filter(kind=channel.kind, team=channel.team).exists():
            raise Refused(f"There is a channel for {channel} already. Remove it first.", "team")
        channel.position = write.next_position + 1  # after the event of its own adding
        channel.save()
        write.record("channel_added", subject=str(channel), after={"host": channel.host, "topic": channel.topic})
    return channel


def _checked_host(url: str) -> str:
    import httpx  # slow to load, and the pages that import this file seldom need it

    from attest.core import outgoing

    try:
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host and 0 < (address.port or 1) < 65536:
            outgoing.check_host(host := address.raw_host.decode())
            return host
    except outgoing.NotPublic as refusal:
        raise Refused(str(refusal), "url") from None
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise Refused("Give the whole address, starting with https://.", "url")
