"""What each method of proof means, for a reader who has not seen docs/proofs.md."""

_MEANINGS = {
    "simplification": "both sides reduce to the very same expression",
    "exhaustion": "every possible input was run",
    "sweep": "every possible input was run, and its result held against the exact one",
    "lemmas on exchanges": "each compare-and-swap was proved right, and then the network that they form",
    "order abstraction": "the solver covered every order in which the values can stand",
    "float identities": "float arithmetic was first rewritten by exact identities",
    "polynomial identities": "sums and products that are one polynomial were first merged",
    "opaque arithmetic": "both sides do the same arithmetic on the same operands",
    "equal terms merged": "the two sides were proved equal step by step, from the inputs up",
    "bit-vectors": "the solver covered every bit pattern",
    "fuzzing": "a generated input failed",
    "saved counterexample": "an input from an earlier run still fails",
}


def in_plain_words(method: str) -> str:
    return "; ".join(meaning for name, meaning in _MEANINGS.items() if name in method)
