"""The properties of whole compute kernels, from L1 to L1."""
