"""Compiles many calls of one header's functions at once, and runs none."""
