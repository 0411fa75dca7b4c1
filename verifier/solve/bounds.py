"""The least and the greatest unsigned value that a term can take, as far as its operators show."""

from verifier.terms import Term, walk
from verifier.terms import operators as op
from verifier.terms.operators import ones

Range = tuple[int, int]


class Bounds(dict[Term, Range]):
    def __missing__(self, root: Term) -> Range:
        for term in walk([root], self):
            low, high = self.unwrapped(term)
            self[term] = (low, high) if high <= ones(term.width) else (0, ones(term.width))
        return self[root]

    def unwrapped(self, term: Term) -> Range:
        """As if sums and products had as many bits as they need."""
        if term.value is not None:
            return term.value, term.value
        lows, highs = [self[arg][0] for arg in term.args], [self[arg][1] for arg in term.args]
        if term.op in (op.ADD, op.MUL, op.CONCAT):  # Each grows with every operand.
            return term.op.integer(term.shape, *lows), term.op.integer(term.shape, *highs)
        if term.op is op.EXTRACT and (lows[0] ^ highs[0]) >> term.low + term.width == 0:
            return lows[0] >> term.low & ones(term.width), highs[0] >> term.low & ones(term.width)
        if term.op is op.ITE:
            return min(lows[1:]), max(highs[1:])
        return 0, min(highs) if term.op is op.AND else ones(term.width)
