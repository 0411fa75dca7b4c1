"""Reads C++ as it is written: every branch, with no compiler and no include path."""
