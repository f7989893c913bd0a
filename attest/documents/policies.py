"""The policy in force, now or at a revision."""

from attest.documents.models import PolicyVersion
from scoring.policy import DEFAULT_TOML, Policy, read_policy


def text(revision: int | None = None) -> str:
    versions = PolicyVersion.objects.order_by("-revision")
    if revision is not None:
        versions = versions.filter(revision__lte=revision)
    stored = versions.values_list("text", flat=True).first()
    return DEFAULT_TOML if stored is None else stored


def current(revision: int | None = None) -> Policy:
    return read_policy(text(revision))
