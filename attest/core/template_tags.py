"""Template tags and filters, available in every template."""

from urllib.parse import urlencode

from django import template
from django.conf import settings
from django.urls import reverse
from django.utils.html import format_html

register = template.Library()


@register.filter
def words(name: str | None) -> str:
    """`due_soon` as “Due soon”."""
    text = (name or "").replace("_", " ")
    return "API" + text[3:] if text.split(" ")[0] == "api" else text[:1].upper() + text[1:]


@register.filter
def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


@register.filter
def web_link(url: str) -> str:
    """The URL if it is safe to link to, else nothing."""
    return url if url.lower().startswith(("http://", "https://")) else ""


@register.filter
def document_path(document_id: str) -> str:
    return f"{reverse('document')}?{urlencode({'id': document_id})}"


@register.filter
def absolute(path: str) -> str:
    return f"{settings.BASE_URL}{path}"


@register.simple_tag
def status(name: str) -> str:
    return format_html('<span class="status {}">{}</span>', name, words(name))


@register.simple_tag(takes_context=True)
def nav_link(context: template.RequestContext, path: str, label: str) -> str:
    here = context.request.path
    current = here == path or (path != "/" and here.startswith(f"{path}/"))
    return format_html('<a href="{}" aria-current="{}">{}</a>', path, "page" if current else "false", label)
