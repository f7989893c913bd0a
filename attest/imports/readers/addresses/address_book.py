"""Gives each address under a base URL to the one page with the best claim to it."""

from collections import defaultdict
from collections.abc import Sequence

from attest.imports.readers.addresses.claims import Claim, PageClaims, Rank, list_key_names
from attest.imports.readers.addresses.site import Site
from attest.imports.readers.config import Config
from attest.imports.readers.pages.page import Page
from attest.imports.readers.values import Values
from attest.imports.records import Problem

MAX_NOTES = 3


class AddressBook:
    """Without a site it is empty."""

    def __init__(self, pages: Sequence[Page], site: Site | None, config: Config) -> None:
        self.problems: list[Problem] = []
        self._unusable: list[Problem] = []
        self._urls: dict[str, list[str]] = {}  # by the page's path
        if site is None:
            return

        key_names = list_key_names(config)
        claims_by_path = {}
        for page in pages:
            page_claims = PageClaims(page, site, key_names)
            claims_by_path[page.path] = page_claims.claims
            self._unusable += page_claims.unusable

        best_claimants = _find_best_claimants(claims_by_path)
        for path, claims in claims_by_path.items():
            addresses = self._keep_won_addresses(path, claims, best_claimants)
            self._urls[path] = [site.build_url(address) for address in addresses]

    def get_values(self, path: str) -> Values:
        urls = self._urls.get(path)
        return {"url": urls[0], "aliases": tuple(urls[1:])} if urls else {}

    def list_notes(self) -> list[str]:
        notes = [f"This address was not used. {problem}" for problem in self._unusable[:MAX_NOTES]]
        if len(self._unusable) > MAX_NOTES:
            notes.append(f"Other addresses that were not used: {len(self._unusable) - MAX_NOTES:,}.")
        return notes

    def _keep_won_addresses(self, path: str, claims: list[Claim], best_claimants: dict[str, list[str]]) -> list[str]:
        """The addresses that the page keeps. It is told of those that it has stated and lost."""
        addresses: dict[str, str] = {}
        for claim in claims:
            normalized = _normalize(claim.address)
            claimants = best_claimants[normalized]
            # Two files that are built to one URL both keep it, and the import names that.
            if claimants == [path] or claim.rank == Rank.PATH_URL:
                addresses.setdefault(normalized, claim.address)
            elif claim.key:
                rival = next(claimant for claimant in claimants if claimant != path)
                outcome = "neither page" if len(claimants) > 1 else "that page, not this one"
                message = f"{rival} has this address too, so it finds {outcome}."
                self.problems.append(Problem(message, path, claim.key.line, claim.key.name, f"/{claim.address}"))
        return list(addresses.values())


def _find_best_claimants(claims_by_path: dict[str, list[Claim]]) -> dict[str, list[str]]:
    """For each address, the paths of the pages whose claim no other beats."""
    best_ranks: dict[str, int] = {}
    claimants: defaultdict[str, list[str]] = defaultdict(list)
    for path, claims in claims_by_path.items():
        for claim in claims:
            normalized = _normalize(claim.address)
            best_rank = best_ranks.setdefault(normalized, claim.rank)
            if claim.rank < best_rank:
                best_ranks[normalized] = claim.rank
                claimants[normalized] = [path]
            elif claim.rank == best_rank and path not in claimants[normalized][-1:]:
                claimants[normalized].append(path)
    return claimants


def _normalize(address: str) -> str:
    """A final slash makes no difference when a document is looked up."""
    return address.rstrip("/")
