"""The git command: in the operator's repository, in our mirror, and around a checkout."""
