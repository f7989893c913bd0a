"""Detects what kind of score a store or a model gives. It imports none of them, as a user has only some."""

from typing import Any

from scoring.errors import Refused
from scoring.replica import logger
from scoring.rerank import KINDS, ScoreKind

# By faiss.METRIC_INNER_PRODUCT and faiss.METRIC_L2. FAISS takes no square root.
FAISS_METRICS: dict[int, ScoreKind] = {0: "similarity", 1: "squared_l2"}
# Nor does Chroma, and its `ip` is 1 minus the dot product.
CHROMA_SPACES: dict[str, ScoreKind] = {"l2": "squared_l2", "cosine": "distance", "ip": "distance"}
QDRANT_DISTANCES: dict[str, ScoreKind] = {"Cosine": "similarity", "Dot": "similarity", "Euclid": "l2"}
ACTIVATIONS: dict[str, ScoreKind] = {"Sigmoid": "probability", "Identity": "logit"}


def choose(given: ScoreKind | None, detected: ScoreKind | None, scorer: object) -> ScoreKind:
    """Returns the kind that the user gave, else the one detected in the store or the model. It never guesses."""
    name = "the step before" if scorer is None else type(scorer).__name__
    if given and detected and given != detected:
        logger.warning("score_kind is %s, but the scores of %s are %s. Leave score_kind out.", given, name, detected)

    kind = given or detected
    if kind is None:
        message = f"Attest cannot tell what kind of score {name} gives. Set score_kind to one of {', '.join(KINDS)}."
        raise Refused(message, "score_kind")
    return kind


def is_a(value: object, package: str, class_name: str) -> bool:
    """`isinstance`, for a class that may not be installed."""
    return any(cls.__name__ == class_name and cls.__module__.startswith(package) for cls in type(value).__mro__)


def of_faiss_index(index: Any) -> ScoreKind | None:
    return FAISS_METRICS.get(index.metric_type)


def of_chroma_collection(collection: Any) -> ScoreKind | None:
    # A local collection has an HNSW index, and one in Chroma Cloud has SPANN. Before 1.0 there is no `configuration`.
    configuration = getattr(collection, "configuration", {})
    index = configuration.get("hnsw") or configuration.get("spann") or {}
    return CHROMA_SPACES.get(index.get("space", ""))


def of_cross_encoder(model: Any) -> ScoreKind | None:
    """For sentence-transformers' `CrossEncoder`, which has an `activation_fn` from version 4."""
    activation = getattr(model, "activation_fn", None)
    return ACTIVATIONS.get(type(activation).__name__)
