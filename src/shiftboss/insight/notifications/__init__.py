"""Telling the operator, on their screen or their phone, of what needs them."""
