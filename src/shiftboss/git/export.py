"""Take work out of a used checkout: git runs in the sandbox, and what arrives is size-capped and fsck'd."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from shiftboss.git import large_files
from shiftboss.git.checkout import MAX_EXPORT_BYTES
from shiftboss.git.command import GitError
from shiftboss.git.mirror import MAX_SUBMODULE_DEPTH, Mirror
from shiftboss.model.specs import Source
from shiftboss.sandbox.confine import confine
from shiftboss.sandbox.policy import Policy

MAX_LARGE_FILE_BYTES = 4 * 1024**3
_SNAPSHOT = "refs/shiftboss/snapshot"

# One a line: LITTER, where a CLI's sandbox leaves empty files, and COPIES, which no commit may have.
_STAGE = """
IFS='
'; set -f
litter=$([ -z "$LITTER" ] || git ls-files --others -- $LITTER | while read -r name; do
  [ -s "$name" ] || echo "$name"
done)
[ -n "$LIVE" ] || rm -f -- $litter
git add --all --ignore-errors
[ $? -le 1 ] || exit 1
[ -z "$litter" ] || git --literal-pathspecs rm -qf --cached --ignore-unmatch -- $litter
[ -z "$COPIES" ] || git --literal-pathspecs rm -qrf --cached --ignore-unmatch -- $COPIES
"""
# A history that ever had a copied file becomes one commit without it.
_COMMIT = f"""
rm -f .git/*.lock .git/refs/heads/*.lock .git/refs/heads/*/*.lock
{_STAGE}
if [ -n "$COPIES" ] &&
  [ -n "$(git --literal-pathspecs rev-list --full-history "$BASE..HEAD" -- $COPIES)" ]; then
  git reset -q --soft "$BASE" || exit 1
fi
git diff --cached --quiet || git -c core.hooksPath=/dev/null commit -qm "$MESSAGE" || exit 1
"""
# The agent is still at work, so its index and HEAD stay as they are.
_TAKE_SNAPSHOT = f"""
export GIT_INDEX_FILE="$TMPDIR/index" LIVE=yes
cp .git/index "$GIT_INDEX_FILE"
{_STAGE}
git update-ref {_SNAPSHOT} "$(git commit-tree -p HEAD -m "$MESSAGE" "$(git write-tree)")" || exit 1
"""


def export(
    policy: Policy,
    mirror: Mirror,
    source: Source,
    ref: str,
    message: str,
    *,
    litter: Sequence[str] = (),
    snapshot: bool = False,
) -> str:
    """Commit what is uncommitted, and fetch the result into the mirror with its submodules and LFS files."""
    told = {
        "MESSAGE": source.message_prefix + message,
        "LITTER": "\n".join(litter),
        "COPIES": "\n".join(source.copies),
        "BASE": source.commit,
    }
    try:
        head = _take(replace(policy, env=policy.env | told), mirror, source.commit, ref, snapshot)
    except GitError as error:
        raise GitError(
            f"The commits could not be taken out of {policy.directory}. They must pass git fsck and pack to "
            f"at most {MAX_EXPORT_BYTES >> 20} MiB. {error}"
        ) from None
    # The script above ran among an agent's files, so its word is not enough.
    history = ("rev-list", "--full-history", f"{source.commit}..{head}", "--")
    if source.copies and not snapshot and mirror.git("--literal-pathspecs", *history, *source.copies):
        raise GitError(f"The commits in {policy.directory} hold a copied file: {', '.join(source.copies)}")
    return head


def _take(
    policy: Policy, mirror: Mirror, base: str, ref: str, snapshot: bool, depth: int = MAX_SUBMODULE_DEPTH
) -> str:
    # Submodules first, so that the commit around them records where they are now.
    has_submodules = base and depth and (policy.directory / ".gitmodules").exists()
    for number, (name, pinned) in enumerate(mirror.submodules(base).items() if has_submodules else ()):
        inner = policy.directory / name
        if inner.resolve() == inner and (inner / ".git").is_dir():
            own = policy.env | {"COPIES": "", "LITTER": ""}
            _take(
                replace(policy, directory=inner, env=own), mirror, pinned, f"{ref}-{number}", False, depth - 1
            )
    script = f"({_TAKE_SNAPSHOT if snapshot else _COMMIT}) </dev/null >&2 && exec git upload-pack ."
    variables = [f"{name}={value}" for name, value in policy.env.items()]
    # Only this thread's export writes the ref, so a lock on it was left by one that was killed.
    (mirror.path / f"{ref}.lock").unlink(missing_ok=True)
    mirror.git.raw(
        *("-c", "transfer.fsckObjects=true", "-c", "fetch.unpackLimit=1"),
        *("fetch", "--quiet", "--no-tags", "--no-write-fetch-head"),
        f"--upload-pack={shlex.join(['env', '-i', *variables, *confine(policy, ['/bin/sh', '-c', script])])}",
        *("--", str(policy.directory), f"+{_SNAPSHOT if snapshot else 'HEAD'}:{ref}"),
        # What arrives is one pack file, so a limit on file size caps it.
        prefix=["/bin/sh", "-c", 'ulimit -f "$0" && exec "$@"', str(MAX_EXPORT_BYTES // 512)],
    )
    head = mirror.git("rev-parse", "--verify", f"{ref}^{{commit}}")
    if mirror.large_files.exists():
        _take_large_files(policy.directory, mirror, head)
    mirror.keep(head)
    return head


def _take_large_files(directory: Path, mirror: Mirror, head: str) -> None:
    wanted = large_files.pointers(mirror.git, head, "--not", "--glob=refs/shiftboss/kept")
    if sum(wanted.values()) > MAX_LARGE_FILE_BYTES:
        raise GitError(f"Their new Git LFS files are more than {MAX_LARGE_FILE_BYTES >> 30} GiB")
    missing = large_files.copy_objects(wanted, large_files.store_of(directory / ".git"), mirror.large_files)
    large_files.require(missing, "the checkout")
