"""Searches for failing inputs with hypothesis and numpy, and shrinks them."""
