"""Shiftboss keeps your own Claude Code and Codex accounts working on your repositories."""

__version__ = "0.1.0"
