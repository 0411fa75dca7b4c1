"""Compares a vendor's checkout with a git revision, where no manifest says what to run."""
