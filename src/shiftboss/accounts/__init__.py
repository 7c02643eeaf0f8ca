"""Accounts: their logins, their limits and their capacity."""
