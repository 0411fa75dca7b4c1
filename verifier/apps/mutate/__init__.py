"""Measures a spec by the broken kernels that it catches."""
