"""Finds the pages that differ from a commit, as a pull request against that commit would show them."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from subprocess import CalledProcessError

from msgspec import Struct
from msgspec.structs import replace

from attest.core.errors import Refused
from attest.imports.checkout.page_checks import Faults
from attest.imports.readers.decoding import replace_undecodable
from attest.imports.readers.git import FILE_MODES, SUBMODULE_MODE, is_shallow_clone, quote_git, run_git
from attest.imports.readers.pages.paths import is_page
from attest.imports.records import Listing, Problem

# `-l0` lifts the limit on the number of renames.
DIFF_OPTIONS = ("--raw", "-z", "--no-abbrev", "--relative", "--find-renames", "-l0", "--ignore-submodules=none")
SHALLOW_HINT = "This clone is shallow: run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`."


class EarlierPage(Struct, frozen=True):
    repository: Path  # the folder, or a submodule in it
    blob: str


class Changes(Struct, frozen=True):
    """Paths are within the folder."""

    paths: set[str] = set()  # of the pages that are new, edited or renamed
    former_paths: dict[str, str] = {}  # by a renamed page's present path
    earlier_pages: dict[str, EarlierPage] = {}  # those edited, renamed or deleted since, by the path that they had


class DiffEntry(Struct, frozen=True):
    old_mode: str
    new_mode: str
    old_object: str
    old_path: str
    new_path: str


def find_changes(folder: Path, ref: str) -> Changes:
    """Compare the files as they are, committed or not, with the last commit that HEAD and `ref` share."""
    base = _find_merge_base(folder, ref)
    changes = Changes()
    try:
        _add_changes(changes, folder, prefix="", base=base)
    except CalledProcessError as error:
        raise Refused(f"Git cannot compare {folder} with {ref!r}: {quote_git(error)}", "since") from None
    return changes


def rebuild_earlier_folder(folder: Path, page_paths: Sequence[str], changes: Changes, destination: Path) -> None:
    """Fill `destination` with the folder's pages as they were before the changes."""
    for path in page_paths:
        if path not in changes.paths:
            (destination / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / path, destination / path)

    for path, earlier in changes.earlier_pages.items():
        try:
            content = run_git(earlier.repository, "cat-file", "blob", earlier.blob)
        except CalledProcessError as error:
            raise Refused(f"Git cannot read {path!r} as it was: {quote_git(error)}", "since") from None
        (destination / path).parent.mkdir(parents=True, exist_ok=True)
        (destination / path).write_bytes(os.fsencode(content))


def add_former_ids(listing: Listing, source: str, changes: Changes) -> Listing:
    """Attest knows a page that the changes rename only by its old path."""
    pages = []
    for page in listing.records:
        former_path = changes.former_paths.get(page.path)
        pages.append(replace(page, former_ids=(f"{source}/{former_path}",)) if former_path else page)
    return replace(listing, records=pages)


def keep_faults_of_changes(faults: Faults, earlier_faults: Faults, listing: Listing, changes: Changes) -> Faults:
    """Keep those in changed pages, and those that another page did not have before, such as a deleted successor."""
    # A problem shows a name that is not UTF-8 with question marks.
    changed_paths = {replace_undecodable(path) for path in changes.paths}
    page_paths = {page.path for page in listing.records}
    new_problems = set(faults.problems) - set(earlier_faults.problems)

    def is_caused_by_changes(problem: Problem) -> bool:
        return problem.file in changed_paths or (problem.file in page_paths and problem in new_problems)

    return faults.filter(is_caused_by_changes)


def _find_merge_base(folder: Path, ref: str) -> str:
    if not ref or ref.startswith("-"):
        raise Refused(f"--since takes a branch, a tag or a commit, such as origin/main, not {ref!r}.", "since")

    try:
        is_shallow = is_shallow_clone(folder)
    except OSError as error:
        raise Refused(f"--since needs Git, which cannot be run: {error.strerror}.", "since") from None
    except CalledProcessError as error:
        raise Refused(f"--since needs a Git checkout. Of {folder}, Git says: {quote_git(error)}", "since") from None

    commit = _find_commit(folder, ref)
    if not commit:
        hint = SHALLOW_HINT if is_shallow else "A branch that was only fetched has a name such as origin/main."
        raise Refused(f"Git knows no commit {ref!r} in {folder}. {hint}", "since")

    try:
        return run_git(folder, "merge-base", commit, "HEAD").strip()
    except CalledProcessError:
        hint = SHALLOW_HINT if is_shallow else "Name the branch that this one started from."
        raise Refused(f"Git finds no commit that {ref!r} and HEAD share. {hint}", "since") from None


def _find_commit(folder: Path, ref: str) -> str | None:
    try:
        return run_git(folder, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}").strip()
    except CalledProcessError:
        return None


def _add_changes(changes: Changes, repository: Path, prefix: str, base: str) -> None:
    """`prefix` is the repository's path within the folder."""
    for entry in _parse_diff(run_git(repository, "diff", *DIFF_OPTIONS, base, "--", ".")):
        old_path = prefix + entry.old_path
        new_path = prefix + entry.new_path
        if entry.new_mode == SUBMODULE_MODE:
            _add_submodule(changes, repository / entry.new_path, f"{new_path}/", entry)
            continue

        if entry.new_mode in FILE_MODES:
            changes.paths.add(new_path)
        if entry.old_mode in FILE_MODES and is_page(old_path):
            changes.earlier_pages[old_path] = EarlierPage(repository, entry.old_object)
        if old_path != new_path:
            changes.former_paths[new_path] = old_path

    untracked = run_git(repository, "ls-files", "--others", "--exclude-standard", "-z")
    for path in untracked.split("\0"):
        if path.endswith("/"):  # another repository
            _add_every_file(changes, repository / path, prefix + path)
        elif path:
            changes.paths.add(prefix + path)


def _add_submodule(changes: Changes, submodule: Path, prefix: str, entry: DiffEntry) -> None:
    was_here = entry.old_mode == SUBMODULE_MODE and entry.old_path == entry.new_path
    if was_here and (submodule / ".git").exists() and _find_commit(submodule, entry.old_object):
        _add_changes(changes, submodule, prefix, entry.old_object)
    else:
        _add_every_file(changes, submodule, prefix)


def _add_every_file(changes: Changes, folder: Path, prefix: str) -> None:
    changes.paths.update(prefix + file.relative_to(folder).as_posix() for file in folder.rglob("*"))


def _parse_diff(diff: str) -> Iterator[DiffEntry]:
    tokens = iter(diff.split("\0")[:-1])
    for token in tokens:
        old_mode, new_mode, old_object, _new_object, status = token.removeprefix(":").split()
        old_path = next(tokens)
        new_path = next(tokens) if status.startswith("R") else old_path
        yield DiffEntry(old_mode, new_mode, old_object, old_path, new_path)
