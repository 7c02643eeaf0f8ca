"""Runs that use an account without working on files."""

from pathlib import Path

from shiftboss.model.specs import RunSpec
from shiftboss.providers.base import Launch, Provider
from shiftboss.sandbox.policy import Policy


def launch(provider: Provider, spec: RunSpec, policy: Policy, folder: Path) -> Launch:
    return provider.launch(spec, policy, folder)
