"""Compares routines outside the SFPU whose machine code differs."""
