"""The invented wiki that the examples search. pages.csv is also the register that Attest imports."""

import csv
import re
from pathlib import Path

QUESTION = "connect to the VPN from home"


def read_texts() -> dict[str, str]:
    """Returns each page's text by its URL."""
    with Path(__file__).with_suffix(".csv").open(newline="") as file:
        return {row["url"]: row["text"] for row in csv.DictReader(file)}


def split_words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


TEXTS = read_texts()
VOCABULARY = sorted(set(split_words(" ".join(TEXTS.values()))))


def embed(text: str) -> list[float]:
    """Word counts stand in for an embedding model, so that nothing is downloaded."""
    words = split_words(text)
    return [float(words.count(word)) for word in VOCABULARY]
