"""Every provider-specific fact. A further provider is one module, and one entry here."""

from shiftboss.providers.base import Provider
from shiftboss.providers.claude import Claude
from shiftboss.providers.codex import Codex
from shiftboss.providers.scripted import Scripted

PROVIDERS: dict[str, Provider] = {provider.name: provider for provider in (Claude(), Codex(), Scripted())}
