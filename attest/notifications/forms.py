import calendar

from django import forms

from attest.notifications.models import Channel, Route
from scoring.keys import MAX_KEY_LENGTH


class PreferenceForm(forms.Form):
    weekday = forms.TypedChoiceField(
        label="Day",
        choices=[("", "As soon as something needs me"), *enumerate(calendar.day_name)],
        coerce=int,
        empty_value=None,
        required=False,
    )
    route = forms.ChoiceField(label="Channel", choices=Route.choices)


class ChatForm(forms.Form):
    team = forms.CharField(help_text="As documents name it, such as #platform. It needs no members yet.")
    kind = forms.ChoiceField(label="Service", choices=Channel.Kind.choices[:2])
    url = forms.CharField(
        label="Webhook address",
        max_length=MAX_KEY_LENGTH,
        widget=forms.URLInput({"autocomplete": "off"}),
        help_text="Slack: an incoming webhook. Teams: a Workflows webhook. It is not shown again.",
    )


class WebhookForm(forms.Form):
    url = forms.CharField(label="Address", max_length=MAX_KEY_LENGTH, widget=forms.URLInput({"autocomplete": "off"}))
    topic = forms.ChoiceField(label="Send", choices=Channel.Topic.choices)
