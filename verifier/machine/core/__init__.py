"""A whole Tensix core: three threads, and the units that they drive from L1 to L1."""
