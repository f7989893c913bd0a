"""Reranks one search over register.csv. Set ATTEST_URL and ATTEST_TOKEN first, as docs/walkthrough.md shows."""

from scoring.client import Client

# What a search engine might find for "work from home over the VPN", with its similarity scores.
hits = [
    ("vpn-proposal", 0.86),
    ("home-network", 0.84),
    ("vpn-tips", 0.82),
    ("remote-access", 0.80),
    ("vpn-2019", 0.78),
]

attest = Client()
ranked = attest.rerank(hits, score_kind="similarity")

print("Now  Was  Factor  Document")
for place, result in enumerate(ranked.results, start=1):
    print(f"{place:>3}  {result.index + 1:>3}  {result.factor:>6.2f}  {result.id}")
for retired in ranked.dropped:
    print(f"Dropped: {retired.id}, replaced by {', '.join(retired.superseded_by)}")
