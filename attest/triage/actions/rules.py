"""Writes class rules into the policy's text, and leaves the rest of that text as it was typed."""

import msgspec
import tomlkit
from tomlkit.items import AoT

from attest.core.errors import Conflict
from attest.documents import policies
from attest.documents.actions.policy import apply_policy
from attest.history.events import Actor
from scoring.policy import read_policy
from scoring.rules import Rule

Rules = tuple[Rule, ...]


def apply_rules(rules: Rules, *, based_on: Rules, actor: Actor) -> None:
    """`based_on` holds the rules that were edited: a change made by someone else since then is not overwritten."""
    text = policies.text()
    rules_in_force = read_policy(text).rules
    if rules_in_force == rules:
        return
    if rules_in_force != based_on:
        raise Conflict("Someone changed the rules while you were editing them. Discard your changes and look again.")

    apply_policy(replace_rules(text, rules), actor=actor, comment="Changed the class rules", based_on=text)


def replace_rules(text: str, rules: Rules) -> str:
    """Returns the policy's text with these rules. A rule that stays keeps its table, and so its comments."""
    toml = tomlkit.parse(text)

    old_tables = {}
    if isinstance(toml.get("rules"), AoT):
        old_tables = dict(zip(read_policy(text).rules, toml.get("rules", []), strict=True))

    new_tables = tomlkit.aot()
    for rule in rules:
        table = old_tables.pop(rule, None) or msgspec.to_builtins(rule)
        new_tables.append(table)

    toml["rules"] = new_tables
    return tomlkit.dumps(toml)
