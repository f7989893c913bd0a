from collections.abc import Collection
from typing import Self

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models import Q

from attest.accounts.names import is_person
from attest.core import bulk
from attest.history.events import Actor, Via


class Role(models.TextChoices):
    ADMIN = "admin"
    AUDITOR = "auditor"
    MEMBER = "member"


class Person(AbstractBaseUser):
    email = models.EmailField(unique=True)
    name = models.CharField(max_length=200, blank=True)
    role = models.CharField(max_length=10, choices=Role, default=Role.MEMBER)
    is_active = models.BooleanField(default=True)
    by_group = models.BooleanField(default=False)  # has access only through a group of the identity provider
    deactivated_at = models.DateTimeField(null=True, blank=True)  # the last time; reactivation leaves it
    delegates = models.ManyToManyField("self", symmetrical=False, related_name="acts_for", blank=True)

    USERNAME_FIELD = "email"
    objects = BaseUserManager["Person"]()

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    @property
    def sees_everything(self) -> bool:
        return self.role in (Role.ADMIN, Role.AUDITOR)

    @property
    def has_password(self) -> bool:
        return bool(self.password) and self.has_usable_password()

    @property
    def needs_provider(self) -> bool:
        """A password or a code would let them in after the provider has stopped doing so."""
        return bool(settings.OIDC and (self.by_group or settings.OIDC.only))

    def acting(self, via: Via = "web") -> Actor:
        return Actor(via=via, name=self.name, email=self.email)


class Team(models.Model):
    """Documents may name a team that has no row here yet; it then counts as empty."""

    name = models.CharField(max_length=254, unique=True)
    members = models.ManyToManyField(Person, related_name="teams", blank=True)
    lead = models.ForeignKey(Person, models.SET_NULL, null=True, blank=True, related_name="leads")


class OwnerQuerySet(models.QuerySet["Owner"]):
    def vacant(self) -> Self:
        """Those for whom `ownership.people_behind` finds nobody. A property test holds the two together."""
        staffed_teams = Team.objects.filter(Q(members__is_active=True) | Q(lead__is_active=True))
        deactivated = Person.objects.filter(is_active=False)
        empty_team = Q(is_team=True) & ~Q(name__in=staffed_teams.values("name"))
        return self.filter(empty_team | Q(name__in=deactivated.values("email")))

    def get_or_create_all(self, names: Collection[str]) -> dict[str, int]:
        """Returns the primary key for each name. Call it inside a write."""
        pks = dict(self.filter(name__in=bulk.among(names)).values_list("name", "pk"))
        missing = [self.model(name=name, is_team=not is_person(name)) for name in sorted(names) if name not in pks]
        for owner in self.bulk_create(missing):
            pks[owner.name] = owner.pk
        return pks


class Owner(models.Model):
    """A person or a team that a document names.

    It needs no account. The `Person` whose address is its name, or the `Team` of its name, answers for it.
    """

    name = models.TextField(unique=True)
    is_team = models.BooleanField()

    objects = OwnerQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name


class Scope(models.TextChoices):
    FACTORS_READ = "factors:read"
    DOCUMENTS_READ = "documents:read"
    DOCUMENTS_WRITE = "documents:write"
    REVIEWS_WRITE = "reviews:write"
    FLAGS_WRITE = "flags:write"
    HISTORY_READ = "history:read"
    METRICS_READ = "metrics:read"


class Token(models.Model):
    """Only a hash of the secret is kept; the prefix lets people tell their tokens apart."""

    name = models.CharField(max_length=100)
    prefix = models.CharField(max_length=16)
    digest = models.CharField(max_length=64, unique=True)
    scopes = models.JSONField()
    person = models.ForeignKey(Person, models.PROTECT, null=True, blank=True, related_name="tokens")
    # Empty if a command made it.
    created_by = models.ForeignKey(Person, models.PROTECT, null=True, blank=True, related_name="tokens_made")
    created_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True, blank=True)

    def acting(self) -> Actor:
        if self.person is None:
            return Actor(via="api", name=f"Token {self.name}")
        return self.person.acting("api")

    @property
    def has_outlived_its_maker(self) -> bool:
        """Whoever made a service token has seen its secret, and may no longer be an admin."""
        maker = self.created_by
        return self.person is None and maker is not None and not (maker.is_active and maker.is_admin)

    def allows(self, scope: str) -> bool:
        """Never more than its person may do today, whatever their role was when it was made."""
        return scope in self.scopes and scope in scopes_for(self.person)


def scopes_for(person: Person | None) -> list[Scope]:
    if person is None:
        return [scope for scope in Scope if scope != Scope.REVIEWS_WRITE]
    if person.is_admin:
        return list(Scope)
    everyone = [Scope.FACTORS_READ, Scope.DOCUMENTS_READ, Scope.REVIEWS_WRITE, Scope.FLAGS_WRITE]
    if person.sees_everything:
        return [*everyone, Scope.HISTORY_READ]
    return everyone


class SignInLink(models.Model):
    """Deleted when it is spent. One for no person creates the first admin."""

    digest = models.CharField(max_length=64, primary_key=True)
    person = models.ForeignKey(Person, models.CASCADE, null=True, related_name="links")
    created_by = models.ForeignKey(Person, models.CASCADE, null=True, related_name="links_made")
    expires_at = models.DateTimeField()


class GroupOverage(models.Model):
    """Someone whose groups were too many for the identity provider to send, at their latest try to sign in."""

    email = models.EmailField(primary_key=True)
    seen_at = models.DateTimeField()


class Attempts(models.Model):
    """How often something has been tried in one window of time."""

    key = models.CharField(max_length=64, primary_key=True)
    count = models.IntegerField(default=0)
    expires_at = models.DateTimeField(db_index=True)
