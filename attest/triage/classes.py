"""What the policy makes of a class."""

from scoring.facts import UNKNOWN_CLASS
from scoring.policy import Policy

GOVERNING_CLASSES = ("security_standard", "policy")
HISTORICAL_CLASSES = ("postmortem",)

# The sign of a class's term: what a recent edit does to a document's rank.
HELD_BACK = -1
NEUTRAL = 0
BOOSTED = 1


def get_sign(policy: Policy, doc_class: str) -> int:
    term = policy.profile().class_term(doc_class)
    if term is None:
        return NEUTRAL
    if (term.max_boost or 0) > 0:
        return BOOSTED
    return HELD_BACK


def is_held_back(policy: Policy, doc_class: str) -> bool:
    return get_sign(policy, doc_class) == HELD_BACK


def get_weight(policy: Policy, doc_class: str) -> float:
    """How much a review is worth in this class. Drafts and records of the past are not meant to stay true."""
    if doc_class in GOVERNING_CLASSES or doc_class in policy.review.four_eyes:
        return 3
    if doc_class in HISTORICAL_CLASSES or is_held_back(policy, doc_class):
        return 0.25
    if doc_class == UNKNOWN_CLASS:
        return 1
    return 2


def list_known_classes(policy: Policy) -> list[str]:
    """The classes to offer. Their order does not depend on the register, so that the audit's keys stay put."""
    names = [*GOVERNING_CLASSES, *policy.profile().classes, *HISTORICAL_CLASSES, UNKNOWN_CLASS]
    names.extend(rule.doc_class for rule in policy.rules)
    return list(dict.fromkeys(names))
