"""The chip models: instruction words in, bit-vector terms out."""
