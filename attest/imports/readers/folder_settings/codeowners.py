"""`CODEOWNERS`, in GitHub's form and in GitLab's, which adds sections, their default owners, and exclusions."""

import re
from os.path import lexists
from pathlib import Path

from msgspec import Struct

from attest.core.errors import Refused
from attest.imports.readers.folder_settings.files import InvalidSettings, read_text
from attest.imports.readers.folder_settings.globs import GlobSet
from attest.imports.readers.history.remotes import read_remote
from attest.imports.readers.pages.keys import Key

# The first that exists counts. This keeps the order of both hosts.
PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
SECTION = re.compile(r"\^?\[(?P<name>[^\]]+)\](?:\[\d+\])?(?P<owners>[\s@].*)?")
RULE = re.compile(r"(?P<pattern>(?:\\.|\S)+)(?P<owners>.*)")
COMMENT = re.compile(r"(?:^|\s)#.*")
OWNER = re.compile(r"@[\w./-]+|[^@]+@[^@]+")
ROLE = re.compile(r"@@\w+")


class Rule(Struct, frozen=True):
    pattern: str
    owners: list[str]  # as they were typed
    section: str
    line: int

    @property
    def excludes(self) -> bool:
        return self.pattern.startswith("!")


class CodeOwners:
    def __init__(self, file: Path, root: Path) -> None:
        self.file = file
        self.rules = _parse_rules(read_text(file, root))

        remote = read_remote(root)
        is_gitlab = (
            file.parent.name == ".gitlab"
            or any(rule.section for rule in self.rules)
            or (remote is not None and remote.host_kind == "gitlab")
        )
        try:
            self.globs = GlobSet(glob for rule in self.rules for glob in _list_globs(rule.pattern, is_gitlab))
        except Refused as error:
            raise InvalidSettings(str(error), file) from None

    def find_owner(self, path: str) -> Key | None:
        """Takes a path from the repository's root. Gives the first owner of the last line that applies to it."""
        matching = [self.rules[position // 2] for position in self.globs.match(path)]
        excluded_sections = {rule.section for rule in matching if rule.excludes}
        last_by_section = {rule.section: rule for rule in matching if rule.section not in excluded_sections}

        for rule in sorted(last_by_section.values(), key=lambda rule: -rule.line):
            names = [name for name in rule.owners if not ROLE.fullmatch(name)]
            owners = [name for name in names if OWNER.fullmatch(name)]
            if owners:
                return Key("", owners[0], rule.line)
            if names:
                message = f"{names[0][:200]!r} is not an @name, an @org/team or an e-mail address."
                raise InvalidSettings(message, self.file, rule.line)
        return None


def find_codeowners_file(root: Path) -> Path | None:
    return next((root / place for place in PLACES if lexists(root / place)), None)


def _parse_rules(text: str) -> list[Rule]:
    rules = []
    section = ""
    default_owners: list[str] = []
    for line, typed in enumerate(text.split("\n"), start=1):
        content = COMMENT.sub("", typed).strip()
        heading = SECTION.fullmatch(content)
        rule = RULE.fullmatch(content)
        if heading:
            section = heading["name"].lower()
            default_owners = _split_owners(heading["owners"] or "")
        elif rule:
            rules.append(Rule(rule["pattern"], _split_owners(rule["owners"]) or default_owners, section, line))
    return rules


def _split_owners(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _list_globs(pattern: str, is_gitlab: bool) -> tuple[str, str]:
    """Always two: one for a file of that name, and one for what is in a folder of that name."""
    pattern = pattern.removeprefix("!")
    name = pattern.strip("/")
    # GitHub, like Git, also starts at the root if there is a slash in the middle.
    starts_at_root = pattern.startswith("/") or ("/" in name and not is_gitlab)
    glob = name if starts_at_root else f"**/{name}"

    contents = f"{glob}/**".lstrip("/")
    if pattern.endswith("/"):
        return contents, contents
    if pattern.endswith("/*"):  # which leaves out the subfolders
        return glob, glob
    return glob, contents
