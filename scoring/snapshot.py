"""The facts and the policy of one revision, and the answers that follow from them. Threads may share one."""

import threading
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, tzinfo

from msgspec import Struct

from scoring.clock import Clock, read_moment
from scoring.factor import Explanation
from scoring.facts import Facts
from scoring.index import Index
from scoring.messages import (
    Answer,
    BaseRequest,
    FactorListResponse,
    FactorsRequest,
    FactorsResponse,
    Request,
    RerankRequest,
    RerankResponse,
)
from scoring.policy import DEFAULT_TOML, read_policy
from scoring.rerank import rerank
from scoring.scorer import Scorer

# Readers wait while changes are made in place. Past this many, a new index is built beside the one in use.
MAX_CHANGES_IN_PLACE = 20_000


class CachedScorer(Struct, frozen=True):
    scorer: Scorer
    period: str


class RequestContext(Struct, frozen=True):
    """The profile and the time that a request is answered under, and the scorer for them."""

    profile: str
    as_of: str
    scorer: Scorer


class Snapshot:
    def __init__(
        self,
        documents: Iterable[Facts] = (),
        policy: str = DEFAULT_TOML,
        revision: int = 0,
        zone: tzinfo = UTC,
        committed_at: datetime | None = None,
    ) -> None:
        self.index = Index(documents)
        self.policy_text = policy
        self.policy = read_policy(policy)
        self.revision = revision
        self.committed_at = committed_at  # tells the revision from another with its number, after a restore
        self.zone = zone
        self.lock = threading.Lock()

        # Each profile has one scorer for the present, and one for the latest other time that was asked about.
        self._present_scorers: dict[str, CachedScorer] = {}
        self._dated_scorers: dict[str, CachedScorer] = {}

    def answer(self, request: Request, stale: bool = False) -> Answer:
        if isinstance(request, FactorsRequest):
            return self.factors(request, stale)
        return self.rerank(request, stale)

    def factors(self, request: FactorsRequest, stale: bool = False) -> FactorsResponse | FactorListResponse:
        keys = request.ids
        with self.lock:
            context = self._get_context(request)
            scores = context.scorer.score(keys, request.source)

            retired = []
            if scores.outdated:
                retired = [keys[position] for position, facts in scores.outdated.items() if facts.retired]
                retired = list(dict.fromkeys(retired))

            revision = self.revision
            unknown_source = self._find_unknown_source(request.source)
            explanations = _explain_all(context.scorer, keys, request.source) if request.explain else None

        if request.as_list:
            return FactorListResponse(
                as_of=context.as_of,
                revision=revision,
                profile=context.profile,
                stale=stale,
                factors=scores.factors,
                retired=retired,
                unknown=scores.unknown,
                unknown_source=unknown_source,
                explanations=explanations,
            )
        return FactorsResponse(
            as_of=context.as_of,
            revision=revision,
            profile=context.profile,
            stale=stale,
            factors=dict(zip(keys, scores.factors, strict=True)),
            retired=retired,
            unknown=scores.unknown,
            unknown_source=unknown_source,
            explanations=explanations,
        )

    def rerank(self, request: RerankRequest, stale: bool = False) -> RerankResponse:
        with self.lock:
            context = self._get_context(request)
            reranked = rerank(
                context.scorer,
                request.results,
                score_kind=request.score_kind,
                strength=request.strength,
                retired=request.retired,
                add_successors=request.add_successors,
                top_k=request.top_k,
                source=request.source,
            )

            explanations = None
            if request.explain:
                added = [result.id for result in reranked.results if result.index is None]
                explanations = _explain_all(context.scorer, request.keys + added, request.source)

            return RerankResponse(
                as_of=context.as_of,
                revision=self.revision,
                profile=context.profile,
                stale=stale,
                score_kind=reranked.score_kind,
                results=reranked.results,
                dropped=reranked.dropped,
                unknown=reranked.unknown,
                unknown_source=self._find_unknown_source(request.source),
                explanations=explanations,
            )

    def prepare(self) -> None:
        """Computes today's factors under the default profile. Call it before sharing the snapshot."""
        self._get_context(BaseRequest()).scorer.warm_cache()

    def advance(
        self,
        revision: int,
        changed: Collection[Facts],
        forgotten: Collection[str],
        policy: str | None = None,
        committed_at: datetime | None = None,
    ) -> None:
        """Moves to a later revision in one step, as readers see it. Only one thread may call this."""
        policy_text = self.policy_text if policy is None else policy
        new_policy = read_policy(policy_text)

        # What takes time is done before readers are made to wait.
        if len(changed) + len(forgotten) > MAX_CHANGES_IN_PLACE:
            new_index = self._build_index(changed, forgotten)
            touched = set()
        else:
            new_index = None
            touched = self.index.keys_touched_by(changed, forgotten)

        with self.lock:
            if new_index is not None or policy_text != self.policy_text:
                self._present_scorers = {}
                self._dated_scorers = {}

            if new_index is None:
                self._update_index(changed, forgotten, touched)
            else:
                self.index = new_index

            self.revision = revision
            self.committed_at = committed_at
            self.policy_text = policy_text
            self.policy = new_policy

    def reset_lock(self) -> bool:
        """For a forked child. Returns whether a thread held the lock, and so may have left a scorer half filled."""
        was_held = self.lock.locked()
        self.lock = threading.Lock()
        if was_held:
            self._present_scorers = {}
            self._dated_scorers = {}
        return was_held

    def _find_unknown_source(self, source: str | None) -> str | None:
        return source if source and not self.index.pages_of(source).pages else None

    def _build_index(self, changed: Iterable[Facts], forgotten: Iterable[str]) -> Index:
        documents = self.index.documents | {facts.id: facts for facts in changed}
        for document_id in forgotten:
            documents.pop(document_id, None)
        return Index(documents.values())

    def _update_index(self, changed: Iterable[Facts], forgotten: Iterable[str], touched: set[str]) -> None:
        for cached in [*self._present_scorers.values(), *self._dated_scorers.values()]:
            cached.scorer.forget(touched)

        for facts in changed:
            self.index.put(facts)
        for document_id in forgotten:
            self.index.forget(document_id)

    def _get_context(self, request: BaseRequest) -> RequestContext:
        profile = request.profile or self.policy.profile_for(request.query)

        if request.as_of is not None:
            now = Clock.at(read_moment(request.as_of, "as_of"), self.zone).now
            scorers = self._dated_scorers
        elif request.known_at is not None:
            now = Clock.at(read_moment(request.known_at, "known_at"), self.zone).now
            scorers = self._dated_scorers
        else:
            now = datetime.now(self.zone)
            scorers = self._present_scorers

        if self.policy.profile(profile).bucket == "hour":
            as_of = now.isoformat(timespec="seconds")
        else:
            as_of = now.date().isoformat()

        cached = scorers.get(profile)
        if cached is None or cached.period != period(as_of):
            scorer = Scorer(self.index, self.policy, Clock(now, self.zone), profile)
            cached = CachedScorer(scorer=scorer, period=period(as_of))
            scorers[profile] = cached
        return RequestContext(profile, as_of, cached.scorer)


def period(as_of: str) -> str:
    """The day, or under an hourly profile the hour, throughout which a response's `as_of` gives one answer."""
    return as_of[: len("2026-03-01T09")]


def _explain_all(scorer: Scorer, keys: Iterable[str], source: str | None) -> dict[str, Explanation]:
    return {key: scorer.explain(key, source) for key in keys}
