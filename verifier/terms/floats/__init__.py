"""The chips' float arithmetic as functions on terms: the models run them, and the prover knows their identities."""
