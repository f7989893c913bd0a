"""Posts an event to a webhook, signed as the Standard Webhooks specification says."""

from http import HTTPStatus

from django.utils import timezone
from standardwebhooks import Webhook

from attest.core import encryption
from attest.notifications.models import Channel, Message
from attest.notifications.senders import http


def send(webhook: Channel, message: Message) -> None:
    """Switches the webhook off if its receiver answers that it is gone."""
    headers = _build_headers(webhook, message)
    try:
        http.post(encryption.decrypt(webhook.url), content=message.body, headers=headers)
    except http.StatusError as error:
        if error.status == HTTPStatus.GONE:
            Channel.objects.filter(pk=webhook.pk).update(enabled=False)
            error.permanent = True
        raise


def _build_headers(webhook: Channel, message: Message) -> dict[str, str]:
    now = timezone.now()
    message_id = f"msg_{message.uuid.hex}"
    signer = Webhook(encryption.decrypt(webhook.secret))
    return {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(message_id, now, message.body),
    }
