"""Writes class rules into the policy's text, and leaves the rest of that text as it was typed."""

import msgspec

from attest.core.errors import Conflict
from attest.documents import policies
from attest.documents.actions.policy import apply_policy
from attest.history.events import Actor
from scoring.policy import read_policy
from scoring.rules import Rule

Rules = tuple[Rule, ...]


def apply_rules(rules: Rules, *, based_on: Rules, actor: Actor) -> None:
    text = policies.text()
    if (in_force := read_policy(text).rules) == rules:
        return
    if in_force != based_on:
        raise Conflict("Someone changed the rules while you were editing them. Discard your changes and look again.")
    apply_policy(with_rules(text, rules), actor=actor, comment="Changed the class rules", based_on=text)


def with_rules(text: str, rules: Rules) -> str:
    import tomlkit  # off the start-up path

    policy = tomlkit.parse(text)
    tables = policy.get("rules")
    # A rule that stays keeps its table, and so its comments.
    typed = dict(zip(read_policy(text).rules, tables, strict=True)) if isinstance(tables, tomlkit.items.AoT) else {}
    written = tomlkit.aot()
    for rule in rules:
        written.append(typed.pop(rule, None) or msgspec.to_builtins(rule))
    policy["rules"] = written
    return tomlkit.dumps(policy)
