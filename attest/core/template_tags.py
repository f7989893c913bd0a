"""Template tags and filters, available in every template."""

import re
import secrets
from urllib.parse import urlencode

from django import template
from django.conf import settings
from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.safestring import mark_safe

register = template.Library()


@register.filter
def words(name: str | None) -> str:
    """Spells a name for display: `due_soon` as “Due soon”."""
    text = (name or "").replace("_", " ")
    if text == "api" or text.startswith("api "):
        return "API" + text.removeprefix("api")
    return text[:1].upper() + text[1:]


@register.filter
def percent(share: float | None, decimals: int = 0) -> str:
    """Says 100% only of all, and 0% only of none."""
    if share is None:
        return "–"

    share = round(share, 12)  # a computed 1 may be 0.9999999999999999
    text = f"{share:.{decimals}%}"
    step = 10 ** -(decimals + 2)
    if share < 1 and text == f"{1:.{decimals}%}":
        return f"{1 - step:.{decimals}%}"
    if share > 0 and text == f"{0:.{decimals}%}":
        return f"<{step:.{decimals}%}"
    return text


@register.filter
def with_code(text: str) -> str:
    """For a sentence that commands print too: what stands between backticks is shown as code."""
    return mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)))


@register.filter
def web_link(url: str) -> str:
    """Returns the URL if it is safe to link to, and else an empty string."""
    return url if url.lower().startswith(("http://", "https://")) else ""


@register.filter
def document_path(document_id: str) -> str:
    query = urlencode({"id": document_id})
    return f"{reverse('document')}?{query}"


@register.filter
def absolute(path: str) -> str:
    return f"{settings.BASE_URL}{path}"


@register.simple_tag
def status(name: str) -> str:
    return format_html('<span class="status {}">{}</span>', name, words(name))


@register.simple_tag
def submission_id() -> str:
    """For a form whose view uses `accounts.resubmission.refuse_resubmission`."""
    return format_html('<input type="hidden" name="submission_id" value="{}">', secrets.token_hex(16))


@register.simple_tag(takes_context=True)
def nav_link(context: template.RequestContext, path: str, label: str) -> str:
    """Renders a link that is marked as current on its own page and on the pages below it."""
    current_path = context.request.path
    is_below = path != "/" and current_path.startswith(f"{path}/")
    aria_current = "page" if current_path == path or is_below else "false"
    return format_html('<a href="{}" aria-current="{}">{}</a>', path, aria_current, label)
