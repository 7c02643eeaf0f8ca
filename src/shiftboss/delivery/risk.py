"""How much harm a change could do, judged by its paths alone."""

import re
import shlex
import unicodedata
from collections.abc import Iterable

from shiftboss.config.project import Project
from shiftboss.delivery.assessment import Risk, RiskLevel

LEVELS: tuple[RiskLevel, ...] = ("low", "elevated", "high")
_PATHS_NAMED = 3

# A pattern matches at any depth, and what matches a folder matches all that is in it.
_HIGH = {
    "CI": """
        .github/workflows .github/actions .gitlab-ci.yml .gitlab .circleci .buildkite .ci ci .travis.yml .drone.yml
        .woodpecker* .forgejo .gitea jenkinsfile* azure-pipelines* bitbucket-pipelines.yml *appveyor.yml
        cloudbuild.y*ml action.y*ml codeowners .github/dependabot.y*ml .github/settings.yml *mergify.yml
    """,
    "credentials": """
        .env .env.* *.env .envrc *.pem *.key *.p12 *.pfx *.jks *.keystore id_rsa* id_ed25519* id_ecdsa* .npmrc
        .yarnrc* .pypirc .netrc .ssh .aws .htpasswd *secret* *credential* auth auth.* auth[_-]* *[_-]auth.*
        oauth* authentication* authorization* authorized_keys
    """,
    "agent instructions": """
        claude*.md agents*.md gemini.md skill.md .claude .codex .agents .cursor .cursorrules .windsurfrules
        .mcp.json .github/copilot-instructions.md .github/instructions .github/prompts
    """,
    "routines": ".shiftboss fleet.toml routines/*.md",
    "git's hooks and settings": ".gitmodules .gitattributes .lfsconfig .githooks .husky .pre-commit-config.y*ml lefthook*",
    "the check's configuration": """
        conftest.py pytest.ini pytest.toml .pytest.* tox.ini noxfile.py setup.cfg .coveragerc *mypy.ini *ruff.toml .flake8
        jest.config.* vitest.config.* vitest.workspace.* playwright.config.* karma.conf.* .mocharc* .eslintrc*
        eslint.config.* .rspec .rubocop.yml phpunit.xml* .golangci.* .cargo/config* nextest.toml
    """,
    "migrations": "migrations db/migrate alembic",
    "releases": ".goreleaser* .releaserc* release.config.* release-please* release-plz.toml",
}
_ELEVATED = {
    "dependencies": """
        *.lock *.lockb *-lock.json *-lock.yaml npm-shrinkwrap.json go.sum go.mod package.json pyproject.toml
        setup.py requirements*.txt requirements constraints*.txt pipfile cargo.toml gemfile *.gemspec
        composer.json pom.xml *.gradle *.gradle.kts *.csproj mix.exs package.swift
    """,
    "the build": "makefile gnumakefile justfile cmakelists.txt build.rs tsconfig*.json .gitignore .vscode .devcontainer",
    "deployment": """
        dockerfile* *.dockerfile containerfile *compose*.y*ml *.tf *.tfvars helm k8s kubernetes deploy procfile
        fly.toml vercel.json netlify.toml prod.* production.* *.prod.* *.production.*
    """,
}
# The files that decide what a command does, by a word in it.
_STEERED_BY = {
    r"npm|pnpm|yarn|bun|npx": "package.json",
    r"make": "makefile gnumakefile *.mk",
    r"just": "justfile .justfile",
    r"task": "taskfile.y*ml",
    r"rake": "rakefile",
    r"pytest|tox|ruff|mypy|hatch|poe|pdm|poetry|uv": "pyproject.toml",
    r"cargo": "cargo.toml",
    r"mvnw?": "pom.xml",
    r"gradlew?": "*.gradle *.gradle.kts",
    r"tsc": "tsconfig*.json",
}
_INTERPRETERS = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|ruby|perl|php|source|\.|run|exec|env")


def risk_of(paths: Iterable[str], project: Project) -> Risk:
    """Give both names of a renamed file."""
    steering = _steering_files(f"{project.setup or ''} ; {project.check or ''}")
    rules: list[tuple[RiskLevel, str, list[str]]] = [
        (
            "high",
            "a path in high_risk",
            [_fold(each).removeprefix("./").strip("/") for each in project.high_risk],
        ),
        *(("high", subject, patterns.split()) for subject, patterns in _HIGH.items()),
        ("high", "the check's configuration", steering),
        *(("elevated", subject, patterns.split()) for subject, patterns in _ELEVATED.items()),
    ]
    found: dict[tuple[RiskLevel, str], list[str]] = {}
    matchers = [(level, subject, _matcher(patterns)) for level, subject, patterns in rules if patterns]
    for path in sorted(set(paths)):
        folded = f"/{_fold(path)}/"
        for level, subject, matcher in matchers:
            if matcher.search(folded):
                found.setdefault((level, subject), []).append(path)
                break
    risk = Risk()
    for (level, subject), named in sorted(found.items(), key=lambda item: item[0][0] != "high"):
        more = f" and {len(named) - _PATHS_NAMED} more" if len(named) > _PATHS_NAMED else ""
        risk = raised(risk, level, f"Changes {subject}: {', '.join(named[:_PATHS_NAMED])}{more}")
    return risk


def raised(risk: Risk, level: RiskLevel, reason: str) -> Risk:
    return Risk(level=max(risk.level, level, key=LEVELS.index), reasons=[*risk.reasons, reason])


def _fold(path: str) -> str:
    """A Mac takes `Claude.MD` for `CLAUDE.md`."""
    return unicodedata.normalize("NFKC", path).casefold()


def _matcher(patterns: list[str]) -> re.Pattern[str]:
    """For a path between slashes. `*` and `?` stay within a name, and `**` does not."""
    wildcards = {r"\*\*/": "(?:.*/)?", r"\*\*": ".*", r"\*": "[^/]*", r"\?": "[^/]"}
    choices = "|".join(map(re.escape, patterns))
    for glob, expression in wildcards.items():
        choices = choices.replace(glob, expression)
    return re.compile(f"/(?:{choices})/", re.DOTALL)


def _steering_files(command: str) -> list[str]:
    """The scripts that it runs and the files that configure its tools, but not the code that it tests."""
    lexer = shlex.shlex(_fold(command).replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        words = _fold(command).split()
    files, is_program = [], True
    for word in words:
        name = word.rpartition("/")[2]
        files += [f for tool, named in _STEERED_BY.items() if re.fullmatch(tool, name) for f in named.split()]
        is_setting = re.search(r"\.(ini|cfg|toml|ya?ml|json|mk)$", name)
        if is_setting or (is_program and re.search(r"[./]\w", word) and "=" not in word):
            files.append(word.rpartition("=")[2].removeprefix("./"))
        starts_another = not word.strip(";&|()") or _INTERPRETERS.fullmatch(name)
        is_program = bool(starts_another) or (is_program and (word.startswith("-") or "=" in word))
    return files
