import tomllib
from datetime import date

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.clock import Clock
from scoring.errors import Refused
from scoring.factor import factor
from scoring.facts import Facts
from scoring.policy import DEFAULT_TOML, read_policy


def paths(table, above=()):
    for key, value in table.items():
        yield (*above, key)
        if isinstance(value, dict):
            yield from paths(value, (*above, key))


PATHS = [*paths(tomllib.loads(DEFAULT_TOML)), ("rules",), ("every_class",), ("queries",)]
keys = st.sampled_from(sorted({path[-1] for path in PATHS} | {"scale", "value_at_scale", "doc_class", "space"}))
values = st.recursive(
    st.floats() | st.floats(0, 2) | st.integers() | st.booleans() | st.dates() | st.sampled_from(["", "(", "linear"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=4,
)


def assert_refused_or_usable(text):
    try:
        policy = read_policy(text)
    except Refused as refusal:
        assert refusal.field == "policy" or str(refusal).startswith(f"{refusal.field}: ")
        return
    clock = Clock.at(date(2026, 3, 1))
    then = clock.now.replace(year=2020)
    for profile in policy.profiles.values():
        for doc_class in [*profile.classes, "unknown"]:
            for review in ({}, {"approval_state": "approved", "reviewed_at": then}):
                facts = Facts(id="a", doc_class=doc_class, updated_at=then, **review)
                assert 0 <= factor(facts, policy, profile, clock) <= 11


@settings(max_examples=200)
@given(st.sampled_from(PATHS), values, st.sampled_from([(), ("profiles", "other")]))
def test_any_value_under_any_key_is_refused_or_gives_a_usable_policy(path, value, prefix):
    for key in reversed(prefix + path):
        value = {key: value}
    assert_refused_or_usable(tomlkit.dumps(value))


@given(st.integers(0, len(DEFAULT_TOML)), st.integers(0, 30), st.text(max_size=4))
def test_a_damaged_file_is_refused_or_gives_a_usable_policy(start, length, inserted):
    assert_refused_or_usable(DEFAULT_TOML[:start] + inserted + DEFAULT_TOML[start + length :])


@pytest.mark.parametrize(
    ("text", "key", "hint"),
    [
        ("atestation.boost = 0.2", "atestation", "no such key"),
        ("attestation.bost = 0.2", "attestation.bost", "no such key"),
        ("attestation.boost = nan", "attestation.boost", ">= 0"),
        ("attestation.boost = '10%'", "attestation.boost", "got `str`"),
        ("attestation.shortest_half_life = 400", "attestation", "longest_half_life"),
        ("states.draft = 0", "states.draft", ">= 0.001"),
        ("classes.runbook.half_life = -1", "classes.runbook.half_life", ">="),
        ("classes.runbook = { half_life = 9, mean_lifetime = 9 }", "classes.runbook", "exactly one"),
        ("classes.runbook.value_at_scale = 0.2", "classes.runbook", "goes with `scale`"),
        ("classes.faq.half_life = 9", "classes.faq.max_boost", "needs"),
        ("classes.'Meeting notes' = { half_life = 9, max_boost = 0.1 }", "classes.Meeting notes", "'meeting_notes'"),
        ("profiles.news.classes.draft.shape = 'cubic'", "profiles.news.classes.draft.shape", "cubic"),
        ("bucket = 'daily'", "bucket", "Choose from hour, day, week"),
        ("classes.Runbook.half_life = 9", "classes.Runbook", "'runbook'"),
        ("profiles.news.queries = ['(']", "profiles.news.queries", "RE2"),
        ("profiles.news = 1", "profiles.news", "got `int`"),
        ("profiles.default.bucket = 'hour'", "profiles.default", "top level"),
        ("profiles.none.bucket = 'hour'", "profiles.none", "name"),
        ("review.interval = 'soon'", "review.interval", "not an interval"),
        ("review.class_intervals.policy = 90", "review.class_intervals.policy", "got `int`"),
        ("review.class_intervals.policy = 'soon'", "review.class_intervals.policy", "not an interval"),
        ("review.four_eyes = ['Policy']", "review.four_eyes", "'policy'"),
        ("[[rules]]\nspace = 'HR'", "rules[0]", "doc_class"),
        ("\nbucket = day", "policy", "line 2"),
        pytest.param("a = " + "[" * 5000, "policy", "TOML", id="deep"),
        pytest.param("".join(f"[profiles.p{n}]\n" for n in range(50)), "profiles", "at most 50", id="many"),
        pytest.param("#" * 300_000, "policy", "256 KiB", id="long"),
    ],
)
def test_an_invalid_policy_is_refused_with_the_key_named(text, key, hint):
    with pytest.raises(Refused) as refusal:
        read_policy(text)
    assert refusal.value.field == key
    assert key in str(refusal.value) and hint in str(refusal.value)


def test_a_key_left_out_keeps_its_shipped_value_and_profiles_follow_the_top_level():
    policy = read_policy("states.draft = 0.5\nprofiles.support.states.retired = 0.1")
    assert read_policy("") == read_policy()
    assert [
        (profile.states.draft, profile.states.retired) for profile in map(policy.profile, ["recent", "support"])
    ] == [
        (0.5, 0.3),
        (0.5, 0.1),
    ]


def test_a_mean_lifetime_takes_the_place_of_the_half_life_under_it():
    term = read_policy("classes.runbook.mean_lifetime = 365").profile().class_term("runbook")
    assert (round(term.span), term.max_boost) == (253, 0.2)


def test_a_boost_of_zero_takes_a_shipped_term_away():
    assert read_policy("classes.runbook.max_boost = 0").profile().class_term("runbook") is None


@pytest.mark.parametrize(
    ("query", "profile"),
    [("Latest price of storage", "recent"), ("how does paging work?", "timeless"), ("vpn access", "default")],
)
def test_a_query_chooses_its_profile(query, profile):
    assert read_policy().profile_for(query) == profile
