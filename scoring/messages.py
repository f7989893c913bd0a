"""The requests and responses of the retriever API. The server and the client use the same ones."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct, field

from scoring.factor import Explanation
from scoring.facts import Facts
from scoring.keys import MAX_KEY_LENGTH
from scoring.rerank import MAX_STRENGTH, Dropped, Key, Ranked, Result, Retired, ScoreKind

MAX_KEYS = 10_000
Keys = Annotated[list[Key], Meta(max_length=MAX_KEYS)]
Revision = Annotated[int, Meta(ge=0, le=2**53)]
Moment = Annotated[str, Meta(max_length=64, description="An ISO 8601 date or instant.", examples=["2026-03-01"])]
AsList = Annotated[bool, Meta(description="Gives `factors` as an array in the order of `ids`, which is faster.")]
SourceName = Annotated[
    str, Meta(max_length=MAX_KEY_LENGTH, description="A key that matches nothing is tried as a path in it.")
]
Count = Annotated[int, Meta(ge=0, le=10**10)]


class BaseRequest(Struct, frozen=True, kw_only=True, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    as_of: Moment | None = None
    revision: Revision | None = None
    known_at: Moment | None = None
    min_revision: Revision | None = None
    profile: str | None = None
    query: str | None = None
    source: SourceName | None = None
    explain: bool = False

    @property
    def is_replay(self) -> bool:
        return self.revision is not None or self.known_at is not None


class FactorsRequest(BaseRequest, frozen=True, kw_only=True):
    ids: Keys
    as_list: AsList = field(default=False, name="list")

    @property
    def keys(self) -> list[str]:
        return self.ids


class RerankRequest(BaseRequest, frozen=True, kw_only=True):
    results: Annotated[list[Result], Meta(max_length=MAX_KEYS)]
    score_kind: ScoreKind = "relevance"
    strength: Annotated[float, Meta(ge=0, le=MAX_STRENGTH)] | None = None
    retired: Retired = "drop"
    add_successors: bool = False
    top_k: Annotated[int, Meta(ge=0, le=2**31)] | None = None

    @property
    def keys(self) -> list[str]:
        return [result.id for result in self.results]


Request = FactorsRequest | RerankRequest


class Answer(Struct, frozen=True, kw_only=True, gc=False, omit_defaults=True):
    """`stale` is true if later revisions may exist that could not be read.

    `unknown_source` repeats the request's `source` if Attest has no page of that source."""

    as_of: str
    revision: int
    profile: str
    stale: bool
    unknown: list[str]
    unknown_source: str | None = None
    explanations: dict[str, Explanation] | None = None


class FactorsResponse(Answer, frozen=True, kw_only=True):
    factors: dict[str, float]
    retired: list[str]


class FactorListResponse(Answer, frozen=True, kw_only=True):
    """The answer to a request with `list`."""

    factors: Sequence[float]
    retired: list[str]


class RerankResponse(Answer, frozen=True, kw_only=True):
    """`score_kind` is the kind used: `probability` where the scores sent as `logit` were all between 0 and 1."""

    score_kind: ScoreKind
    results: list[Ranked]
    dropped: list[Dropped]


class Changes(Struct, frozen=True, kw_only=True):
    """What leads from the revision `since` to `revision`; everything, if `since` is null.

    `policy` is TOML, or null if unchanged. A server that was restored from a copy uses revision numbers again, so
    load everything anew unless `since_committed_at` is the `committed_at` that came with your revision."""

    revision: int
    committed_at: datetime | None = None
    since: int | None = None
    since_committed_at: datetime | None = None
    stale: bool = False
    time_zone: str
    policy: str | None = None
    forgotten: list[str] = []
    documents: list[Facts]


class UsageReport(Struct, frozen=True, kw_only=True):
    """How many keys were asked for, how many matched nothing, and how often each document came up, by id."""

    asked: Count
    unknown: Count
    documents: dict[str, Count]

    def __post_init__(self) -> None:
        if self.unknown > self.asked:
            raise ValueError("`unknown` cannot be more than `asked`")


class FlagRequest(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    document: Annotated[str, Meta(min_length=1, max_length=MAX_KEY_LENGTH, description="Any key that finds it.")]
    comment: Annotated[str | None, Meta(description="What seems wrong, for its owner to read.")] = None
    source: Annotated[str | None, Meta(description="The source in which to try the key as a path.")] = None


class FlagResponse(Struct, frozen=True):
    document: Annotated[str, Meta(description="Its id.")]
    count: Annotated[int, Meta(description="How often it has been flagged since its last review, this time included.")]
    repeated: Annotated[bool, Meta(description="Whether this was counted on a flag that was already open.")]
    comment_kept: Annotated[bool, Meta(description="False if its owner has as many of your comments as are kept.")]
    review_url: Annotated[str, Meta(description="The page at which a person reviews it.")]
