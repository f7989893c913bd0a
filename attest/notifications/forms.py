import calendar
from typing import Any

from django import forms
from django.conf import settings
from django.http import QueryDict

from attest.core.errors import Refused
from attest.notifications.models import Channel, Route
from scoring.keys import MAX_KEY_LENGTH

CHAT_SERVICES = [(kind.value, kind.label) for kind in (Channel.Kind.SLACK, Channel.Kind.TEAMS)]


class PreferenceForm(forms.Form):
    weekday = forms.TypedChoiceField(
        label="Day",
        choices=[("", "As soon as something needs me"), *enumerate(calendar.day_name)],
        coerce=int,
        empty_value=None,
        required=False,
    )
    route = forms.ChoiceField(label="Channel", choices=Route.choices)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not settings.SLACK_BOT_TOKEN:
            del self.fields["route"]


class ChatForm(forms.Form):
    team = forms.CharField(help_text="As documents name it, such as #platform. It needs no members yet.")
    kind = forms.ChoiceField(label="Service", choices=CHAT_SERVICES)
    url = forms.CharField(
        label="Webhook address",
        max_length=MAX_KEY_LENGTH,
        widget=forms.URLInput({"autocomplete": "off"}),
        help_text="Slack: an incoming webhook. Teams: a Workflows webhook. It is not shown again.",
    )


class WebhookForm(forms.Form):
    url = forms.CharField(label="Address", max_length=MAX_KEY_LENGTH, widget=forms.URLInput({"autocomplete": "off"}))
    topic = forms.ChoiceField(label="Send", choices=Channel.Topic.choices)


def parse_pk(data: QueryDict, field: str) -> int:
    """Reads the primary key that a button or a hidden field sends."""
    try:
        return int(data.get(field, ""))
    except ValueError:
        raise Refused(f"{field} must be a number.", field) from None
