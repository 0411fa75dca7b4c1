"""Decides claims for every input. Only `solver` talks to z3."""
