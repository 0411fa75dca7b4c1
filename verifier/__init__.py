"""Fuzzes and proves Tenstorrent SFPU kernels on bit-exact chip models."""
