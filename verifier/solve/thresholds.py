"""The 0-1 principle: a network of minima and maxima is right if it is right about which keys reach any one threshold.

A condition on keys becomes a Boolean circuit on those bits. If the condition holds, so does the circuit at some
threshold; so a circuit that cannot be true is a proof.
"""

from functools import cache
from typing import NamedTuple

from verifier.solve.exchanges import Key, Network, Selection
from verifier.solve.lemmas import auxiliary
from verifier.solve.orders import orders
from verifier.solve.premises import conjuncts
from verifier.solve.wires import Wires
from verifier.terms import FALSE, TRUE, Term, all_of, any_of
from verifier.terms import operators as op
from verifier.terms.multisets import Subset

_DEEPEST_LOGIC = 32


class Circuit(NamedTuple):
    """What a condition implies."""

    everywhere: Term = TRUE  # At every threshold.
    somewhere: Term = TRUE  # At one threshold at least.
    depth: int = 0  # Of the network about which `somewhere` says more.


class Thresholds:
    def __init__(self, wires: Wires) -> None:
        self.inputs: dict[Term, Term] = {}  # Each key that the circuit starts from, and its bit.
        self._ordered, self._chosen = Network(wires, by_order=True), Network(wires, by_order=False)
        self._bits: dict[Key, Term] = {}
        self._numbers: dict[Term, int] = {}
        self.circuit = cache(self._circuit)

    def _circuit(self, condition: Term, nesting: int = 0) -> Circuit:
        if condition.value is not None or nesting > _DEEPEST_LOGIC:
            return Circuit(FALSE, FALSE) if condition is FALSE else Circuit()
        if len(terms := conjuncts(condition)) > 1:
            # There is one threshold, so only one part can choose it.
            *rest, main = sorted((self.circuit(term, nesting + 1) for term in terms), key=lambda part: part.depth)
            others = all_of(part.everywhere for part in rest)
            return Circuit(others & main.everywhere, others & main.somewhere, main.depth)
        if len(terms := conjuncts(~condition)) > 1:
            everywhere, somewhere, depths = zip(*[self.circuit(~term, nesting + 1) for term in terms], strict=True)
            return Circuit(any_of(everywhere), any_of(somewhere), max(depths))
        negated = condition.op is op.NOT
        atom = condition.args[0] if negated else condition
        if isinstance(atom.op, Subset) and negated:
            return self._no_subset(atom.args[: atom.op.size], atom.args[atom.op.size :], atom.op.largest)
        if atom.op is op.ULT:
            a, b, depth = self._compared(*atom.args)
            return Circuit(b.implies(a), b.implies(a)) if negated else Circuit(a.implies(b), b & ~a, depth)
        if atom.op is op.EQ and negated:
            for order in orders(atom.args[0].width)[::-1]:
                a, b, depth = self._compared(*map(order.rank, atom.args))
                if depth:
                    return Circuit(TRUE, a ^ b, depth)
        return Circuit()

    def _compared(self, *terms: Term) -> tuple[Term, Term, int]:
        a, b = self._traced(terms)
        return self._bits[a], self._bits[b], max(self._ordered.depth[a], self._ordered.depth[b])

    def _traced(self, terms: tuple[Term, ...]) -> list[Key]:
        keys = [self._ordered.trace(term) for term in terms]
        for key, selection in list(self._ordered.selections.items())[len(self._bits) :]:
            if selection:
                self._bits[key] = self._extreme(selection, bool(selection.larger))
            else:
                term = self._ordered.input(key)
                self._bits[key] = self.inputs.setdefault(term, auxiliary(f"reaches {len(self.inputs)}", 1))
        return keys

    def _extreme(self, selection: Selection, larger: bool) -> Term:
        # In one fixed order, so that two networks which differ only in their operands' order are one circuit.
        bits = [self._bits[source] for source in selection.sources]
        a, b = sorted(bits, key=lambda bit: self._numbers.setdefault(bit, len(self._numbers)))
        return a | b if larger else a & b

    def _no_subset(self, part: tuple[Term, ...], whole: tuple[Term, ...], largest: bool) -> Circuit:
        if not largest:
            keys = [[self._chosen.trace(term) for term in terms] for terms in (part, whole)]
            return Circuit() if self._chosen.left_out(*keys) is None else Circuit(FALSE, FALSE)
        kept = self._traced(part)
        rest = self._ordered.left_out(kept, self._traced(whole))
        if rest is None:
            return Circuit()
        lost = [self._bits[each] if isinstance(each, Key) else self._extreme(each, not each.larger) for each in rest]
        depth = 1 + max(self._ordered.depth[key] for key in kept)
        return Circuit(TRUE, any_of(lost) & ~all_of(self._bits[key] for key in kept), depth)
