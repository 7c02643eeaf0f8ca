#!/usr/bin/env python3
"""Regenerate tests/github/openapi/ from GitHub's own description of its API.

    npm pack @octokit/openapi && tar xzf octokit-openapi-*.tgz
    scripts/extract_github_api.py package

It keeps the routes below and what they refer to, without prose and examples.
"""

import json
import shutil
import sys
from pathlib import Path

ROUTES = """
get
get /actions/jobs/{job_id}/logs
get /actions/runs
get /check-runs/{check_run_id}/annotations
get /collaborators/{username}/permission
get /commits/{ref}/check-runs
get /commits/{ref}/status
get /compare/{basehead}
get /git/ref/{ref}
get /issues
post /issues
get /issues/{issue_number}
get /issues/{issue_number}/comments
post /issues/{issue_number}/comments
get /pulls
post /pulls
get /pulls/{pull_number}
get /pulls/{pull_number}/comments
get /pulls/{pull_number}/files
put /pulls/{pull_number}/merge
get /pulls/{pull_number}/reviews
post /pulls/{pull_number}/reviews
get /releases
get /rules/branches/{branch}
"""
PROSE = {"description", "summary", "title", "example", "examples", "externalDocs", "tags", "operationId"}
TARGET = Path(__file__).resolve().parents[1] / "tests/github/openapi"


def trim(node, references, keys_are_names=False):
    if isinstance(node, list):
        return [trim(item, references) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        references.append(node["$ref"])
    return {
        key: trim(value, references, key == "properties" and not keys_are_names)
        for key, value in node.items()
        if keys_are_names or not (key in PROSE or key.startswith("x-"))
    }


def main(package):
    whole = json.loads((package / "generated/api.github.com.json").read_text(encoding="utf-8"))
    paths, components, references = {}, {}, []
    for route in ROUTES.strip().splitlines():
        method, _, rest = route.partition(" ")
        path = "/repos/{owner}/{repo}" + rest
        paths.setdefault(path, {})[method] = trim(whole["paths"][path][method], references)
    while references:
        *_, kind, name = references.pop().split("/")
        if name not in components.setdefault(kind, {}):
            components[kind][name] = trim(whole["components"][kind][name], references)
    version = json.loads((package / "package.json").read_text(encoding="utf-8"))["version"]
    info = {"title": f"An extract of @octokit/openapi {version}", "version": version}
    extract = {"openapi": whole["openapi"], "info": info, "paths": paths, "components": components}
    TARGET.mkdir(parents=True, exist_ok=True)
    (TARGET / "github.json").write_text(json.dumps(extract, sort_keys=True, separators=(",", ":")) + "\n")
    shutil.copy(package / "LICENSE", TARGET)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
