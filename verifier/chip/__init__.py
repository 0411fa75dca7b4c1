"""Chip descriptions and instruction encodings."""
