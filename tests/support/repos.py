"""Real git repositories for tests."""

import subprocess


def git(directory, *args, input=None):
    done = subprocess.run(["git", "-C", str(directory), *args], input=input, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.rstrip("\n")


def commit(directory, files, message="Change"):
    """Write the files (None deletes one), commit, and return the commit."""
    for name, text in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink() if text is None else path.write_text(text)
    git(directory, "add", "--all")
    git(directory, "commit", "--quiet", "--allow-empty", "-m", message)
    return git(directory, "rev-parse", "HEAD")


def make_repository(directory, files=None, branch="main"):
    directory.mkdir(parents=True)
    git(directory, "init", "--quiet", f"--initial-branch={branch}")
    commit(directory, files or {"README.md": "# Site\n"}, "First")
    return directory


def add_origin(repository, origin):
    """A bare copy of the repository, as its remote."""
    git(repository, "clone", "--quiet", "--bare", ".", str(origin))
    git(repository, "remote", "add", "origin", str(origin))
    git(repository, "fetch", "--quiet", "origin")
    git(repository, "remote", "set-head", "origin", "--auto")
    return origin
