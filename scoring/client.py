"""Scores in the retriever's own process, from a snapshot that follows the server in the background."""

import asyncio
import math
import os
import weakref
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from time import monotonic
from typing import Any, Self, TypedDict, TypeVar, Unpack, cast

import msgspec
from msgspec.structs import replace

from scoring.connection import Throttled, TokenRefused, Unreachable, clean_token, clean_url
from scoring.errors import Refused
from scoring.facts import Facts
from scoring.messages import (
    Answer,
    BaseRequest,
    FactorsRequest,
    FactorsResponse,
    FlagRequest,
    FlagResponse,
    Request,
    RerankRequest,
    RerankResponse,
)
from scoring.replica import Replica, logger
from scoring.rerank import Result, Retired, ScoreKind

__all__ = ["AsyncClient", "Client", "Options", "RerankOptions", "TokenRefused", "TooManyFlags", "Unreachable"]

AnyResult = Result | tuple[str, float | None] | Mapping[str, Any]
RequestT = TypeVar("RequestT", bound=BaseRequest | FlagRequest)
ResponseT = TypeVar("ResponseT", bound=Answer)
REVISION_OPTIONS = {"revision", "known_at", "min_revision"}


class TooManyFlags(Refused):
    """The flag was not recorded. `retry_after` is in seconds, and 0 if the answer did not say."""

    status = 429

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Options(TypedDict, total=False):
    as_of: str | date | None
    revision: int | None
    known_at: str | date | None
    min_revision: int | None
    profile: str | None
    query: str | None
    source: str | None
    explain: bool


class RerankOptions(Options, total=False):
    score_kind: ScoreKind
    strength: float | None
    retired: Retired
    add_successors: bool
    top_k: int | None


class Client:
    """One serves a whole process and all its threads. It makes no call to the server until it is first used.

    `url` and `token` default to ATTEST_URL and ATTEST_TOKEN. With `record`, each list given to `rerank` is appended
    to that JSON Lines file, with its query. No call waits for the server longer than `timeout` seconds in all.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        refresh_seconds: float = 1,
        timeout: float = 5,
        record: str | Path | None = None,
    ) -> None:
        self.url = clean_url(url or os.environ.get("ATTEST_URL", ""))
        token = clean_token(token or os.environ.get("ATTEST_TOKEN", ""))
        if not 0 < timeout < math.inf:
            raise Refused("Give the client a `timeout` of more than 0 seconds.", "timeout")

        self._replica = Replica(self.url, token, refresh_seconds, timeout)
        self._record_path = Path(record) if record else None
        self._warned_of_no_match = False
        self._warned_of_source = False
        weakref.finalize(self, self._replica.stop)

    def factors(self, ids: Iterable[str], **options: Unpack[Options]) -> FactorsResponse:
        return self._factors(ids, options, self._deadline())

    def rerank(self, results: Iterable[AnyResult], **options: Unpack[RerankOptions]) -> RerankResponse:
        """A result is a `Result`, an `(id, score)` pair, or a mapping with `id`, `score` and maybe `distance_km`."""
        return self._rerank(results, options, self._deadline())

    def non_neutral(self, **options: Unpack[Options]) -> FactorsResponse:
        """By id, every factor that is not 1.0: all that a search engine needs to apply them itself."""
        request = _build_request(FactorsRequest, {"ids": []}, options)
        if request.is_replay or request.min_revision is not None:
            raise Refused("non_neutral answers from the client's own snapshot, so it takes no revision.", "revision")

        self._follow(self._deadline())
        stale = self._replica.stale
        snapshot = self._replica.snapshot
        with snapshot.lock:
            all_ids = list(snapshot.index.documents)

        response = cast(FactorsResponse, self._answer_locally(replace(request, ids=all_ids), stale))
        factors = {document_id: factor for document_id, factor in response.factors.items() if factor != 1}
        return replace(response, factors=factors)

    def find(self, key: str, source: str | None = None) -> Facts | None:
        self._follow(self._deadline())
        snapshot = self._replica.snapshot
        with snapshot.lock:
            return snapshot.index.find(key, source)

    def flag(self, document: str, comment: str = "", *, source: str | None = None) -> FlagResponse:
        """Asks the document's owner to look at it. Needs the scope flags:write, and changes no factor."""
        return self._flag(document, comment, source, self._deadline())

    async def aflag(self, document: str, comment: str = "", *, source: str | None = None) -> FlagResponse:
        return await asyncio.to_thread(self._flag, document, comment, source, self._deadline())

    async def afactors(self, ids: Iterable[str], **options: Unpack[Options]) -> FactorsResponse:
        if self._may_wait(options):
            return await asyncio.to_thread(self._factors, ids, options, self._deadline())
        return self.factors(ids, **options)

    async def arerank(self, results: Iterable[AnyResult], **options: Unpack[RerankOptions]) -> RerankResponse:
        if self._may_wait(options) or self._record_path:
            return await asyncio.to_thread(self._rerank, results, options, self._deadline())
        return self.rerank(results, **options)

    def close(self) -> None:
        """Sends the last usage counts and stops following the server."""
        self._replica.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _deadline(self) -> float:
        """Taken as a call begins, so that its wait for one of asyncio's threads counts too."""
        return monotonic() + self._replica.timeout

    def _factors(self, ids: Iterable[str], options: Mapping[str, object], deadline: float) -> FactorsResponse:
        # A lone string is left whole, to be refused rather than taken for a list of letters.
        keys = ids if isinstance(ids, str) else list(ids)
        request = _build_request(FactorsRequest, {"ids": keys}, options)
        return self._answer(request, "factors", FactorsResponse, deadline)

    def _rerank(self, results: Iterable[AnyResult], options: Mapping[str, object], deadline: float) -> RerankResponse:
        converted = [_convert_result(result) for result in results]
        request = _build_request(RerankRequest, {"results": converted}, options)
        response = self._answer(request, "rerank", RerankResponse, deadline)

        if self._record_path:
            self._record(request, self._record_path)
        return response

    def _flag(self, document: str, comment: str, source: str | None, deadline: float) -> FlagResponse:
        request = _build_request(FlagRequest, {"document": document, "comment": comment, "source": source}, {})
        try:
            return self._replica.call("flags", FlagResponse, request, deadline)
        except Throttled as error:
            raise TooManyFlags(f"The flag was not recorded. {error}", error.retry_after) from None

    def _follow(self, deadline: float) -> None:
        """Makes sure that the snapshot follows the server, and that the server has not refused the token."""
        if not self._replica.ready:
            self._replica.start(deadline)
        if self._replica.refusal:
            raise TokenRefused(self._replica.refusal, "token")

    def _answer(self, request: Request, path: str, response_type: type[ResponseT], deadline: float) -> ResponseT:
        """Answers from the snapshot, unless the request needs a revision that only the server has."""
        if request.is_replay:
            return self._replica.call(path, response_type, request, deadline)

        self._follow(deadline)
        stale = self._replica.stale
        is_behind = request.min_revision is not None and request.min_revision > self._replica.snapshot.revision
        if is_behind and not stale:
            with suppress(Unreachable):
                return self._replica.call(path, response_type, request, deadline)

        response = self._answer_locally(request, stale or is_behind)
        self._replica.usage.add(request)
        if response.unknown_source and not stale:
            self._warn_of_source(response.unknown_source)
        if response.unknown and not stale:
            self._warn_if_none_match(request, response.unknown)
        return cast(ResponseT, response)

    def _answer_locally(self, request: Request, stale: bool) -> Answer:
        if not self._replica.loaded:
            # The server's policy may well have the profile, and the search must go on.
            request = replace(request, profile=None)
        return self._replica.snapshot.answer(request, stale)

    def _may_wait(self, options: Mapping[str, object]) -> bool:
        """Whether a call with these options may have to wait for the server."""
        if not self._replica.ready:
            return True
        return any(options[name] is not None for name in REVISION_OPTIONS & options.keys())

    def _warn_of_source(self, source: str) -> None:
        if not self._warned_of_source:
            self._warned_of_source = True
            logger.warning("Attest has no pages of a source named %r. Its Sources page lists the names.", source)

    def _warn_if_none_match(self, request: Request, unknown: list[str]) -> None:
        if self._warned_of_no_match:
            return

        if len(unknown) == len(set(request.keys)):
            self._warned_of_no_match = True
            logger.warning("Attest knows none of the ids sent, such as %r. Is that the right metadata key?", unknown[0])

    def _record(self, request: RerankRequest, path: Path) -> None:
        line = {"query": "", **msgspec.to_builtins(request)}
        try:
            # Unbuffered, so that lines from several processes are written whole.
            with path.open("ab", buffering=0) as file:
                file.write(msgspec.json.encode(line) + b"\n")
        except OSError as error:
            self._record_path = None
            logger.warning("Result lists are no longer recorded: %s", error)


class AsyncClient:
    """`Client` for asyncio. It leaves the event loop only to wait for the server or the disk."""

    def __init__(self, url: str | None = None, token: str | None = None, **settings: Any) -> None:
        self._client = Client(url, token, **settings)
        self.factors = self._client.afactors
        self.rerank = self._client.arerank
        self.flag = self._client.aflag

    async def close(self) -> None:
        await asyncio.to_thread(self._client.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()


def _build_request(request_type: type[RequestT], fields: dict[str, object], options: Mapping[str, object]) -> RequestT:
    for name, value in options.items():
        fields[name] = value.isoformat() if isinstance(value, date) else value

    try:
        return msgspec.convert(fields, request_type)
    except msgspec.ValidationError as error:
        raise Refused(f"{error}.") from None


def _convert_result(result: AnyResult) -> Result:
    if isinstance(result, tuple | list):
        key, score = result
        distance_km = None
    elif isinstance(result, Result):
        key = result.id
        score = result.score
        distance_km = result.distance_km
    else:
        key = result["id"]
        score = result.get("score")
        distance_km = result.get("distance_km")

    # Scores often come as NumPy numbers, and ids as integers or UUIDs.
    if score is not None:
        score = float(score)
    if distance_km is not None:
        distance_km = float(distance_km)
    return Result(str(key), score, distance_km)
