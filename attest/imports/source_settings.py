"""What a source remembers from one import to the next of how it is to be read."""

from attest.history.log import Write
from attest.imports.models import Source
from attest.imports.readers.config import parse_config


def recall_config(source: str) -> str:
    """The text of the `attest.toml` that was given for the source, if one was."""
    return _get_value(source, "config")


def recall_id_prefix(source: str) -> str:
    return _get_value(source, "id_prefix")


def remember(source: str, *, config: str | None = None, id_prefix: str | None = None) -> None:
    """None leaves a setting as it is."""
    given = {name: text for name, text in {"config": config, "id_prefix": id_prefix}.items() if text is not None}
    if given:
        Source.objects.update_or_create(name=source, defaults=given, create_defaults={"location": None, **given})


def save_config(write: Write, source: str, text: str) -> bool:
    """Validates and stores a source's `attest.toml`, with an event. Returns whether it has changed."""
    parse_config(text)
    before = recall_config(source)
    if text.strip() == before.strip():
        return False

    remember(source, config=text)
    write.record("source_changed", subject=source, before={"config": before}, after={"config": text})
    return True


def _get_value(source: str, field: str) -> str:
    return str(Source.objects.named(source).values_list(field, flat=True).first() or "")
