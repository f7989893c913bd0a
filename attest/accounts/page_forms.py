"""A page with several forms, each told apart by the value of its button, `do`."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import render

from attest.accounts.access import SignedIn
from attest.core.forms import shown_on


class Actions:
    def __init__(self, request: SignedIn) -> None:
        self.request, self.forms, self.done = request, dict[str, forms.Form](), False

    def form(self, name: str, kind: type[forms.Form], change: Callable[..., Any], said: str, **options: Any) -> Any:
        """If this form was sent and is valid, calls `change` with its fields and the actor, and returns the result."""
        form = self.forms[name] = kind(self.request.POST if self._sent(name) else None, auto_id=f"{name}_%s", **options)
        if form.is_valid():
            with shown_on(form):
                return self._make(change, said, **form.cleaned_data)
        if form.errors:
            # Brings the complaint into view, however far down the page it is.
            field = next(one for one in [*form.errors, *form.fields] if one in form.fields)
            form.fields[field].widget.attrs["autofocus"] = True
        return None

    def button(self, name: str, change: Callable[..., Any], said: str, *hidden: str) -> Any:
        """The same for a bare button and its hidden fields. A refusal gets a page of its own."""
        fields = {field: self.request.POST.get(field, "") for field in hidden}
        return self._make(change, said, **fields) if self._sent(name) else None

    def respond(self, template: str, secret: str | None = None, **context: Any) -> HttpResponse:
        """A secret is shown in the reply itself: to cross a redirect it would have to be stored."""
        if self.done and not secret:
            return HttpResponseRedirect(self.request.get_full_path())
        return render(self.request, template, {"forms": self.forms, "secret": secret, **context})

    def _sent(self, name: str) -> bool:
        return self.request.POST.get("do") == name

    def _make(self, change: Callable[..., Any], said: str, **fields: Any) -> Any:
        result = change(**fields, actor=self.request.user.acting())
        self.done = True
        if said:
            messages.success(self.request, said.format(result))
        return result
