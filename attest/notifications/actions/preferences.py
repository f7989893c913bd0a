from attest.notifications.models import Message, Preference, Route


def save_preference(email: str, weekday: int | None, route: Route) -> None:
    """Stores a person's choice, and moves a digest that is waiting for them to the chosen route."""
    Preference.objects.update_or_create(email=email, defaults={"weekday": weekday, "route": route})

    waiting = Message.objects.digests().waiting().filter(to=email)
    waiting.exclude(route=route).update(route=route, blocking=False)
