"""Walks over a graph of terms, and rewrites it."""

from collections.abc import Callable, Container, Iterable, Sequence

from verifier.terms import simplify
from verifier.terms.term import TRUE, Term


def walk(roots: Iterable[Term], stop: Container[Term] = ()) -> list[Term]:
    """Every node under the roots once, operands first. Nodes in `stop` are left out and not entered."""
    order: list[Term] = []
    seen: set[Term] = set()
    stack = [(TRUE, iter(roots))]
    while stack:
        for term in stack[-1][1]:
            if term not in seen and term not in stop:
                seen.add(term)
                if term.args:
                    stack.append((term, iter(term.args)))
                    break
                order.append(term)
        else:
            order.append(stack.pop()[0])
    return order[:-1]


def variables(roots: Iterable[Term]) -> list[Term]:
    return [term for term in walk(roots) if term.name]


def rebuild(term: Term, args: tuple[Term, ...]) -> Term:
    """The same operator on other operands."""
    return term if term.op is None or args == term.args else simplify.apply(term.op, args, term.width, term.low)


def substitute(roots: Iterable[Term], replacements: dict[Term, Term]) -> list[Term]:
    """The roots with some nodes replaced, simplified again."""
    return keep_substituting(list(roots), dict(replacements))


def keep_substituting(roots: Sequence[Term], new: dict[Term, Term]) -> list[Term]:
    """As `substitute`, but adds each node's replacement to `new`, where the next call finds it."""
    for term in walk(roots, new):
        new[term] = rebuild(term, tuple([new[arg] for arg in term.args]))
    return [new[root] for root in roots]


def rewrite(roots: Iterable[Term], change: Callable[[Term, Term], Term]) -> list[Term]:
    """Replaces each node, from the inputs up, by `change(the node, the node on its operands' replacements)`."""
    roots, new = list(roots), dict[Term, Term]()
    for term in walk(roots):
        new[term] = change(term, rebuild(term, tuple([new[arg] for arg in term.args])))
    return [new[root] for root in roots]
