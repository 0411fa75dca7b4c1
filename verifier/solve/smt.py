"""Terms as SMT-LIB queries. A one-bit term is a Bool; all others are bit-vectors."""

import re

from verifier.solve.solver import model_of
from verifier.terms import Function, Term, walk
from verifier.terms import operators as op
from verifier.terms.function import expand_functions
from verifier.terms.term import memo

Witness = dict[Term, int]  # A value for each variable. Those left out are zero.
_impossible: dict[Term, None] = memo()
_LOGIC = (None, op.NOT, op.AND, op.OR, op.XOR, op.ITE)


def solve(condition: Term, seconds: float = 60, *, opaque_functions: bool = False) -> Witness | None:
    """Values of the variables that make the condition true, or None if there are none.

    With `opaque_functions`, each function is only known to be a function: None still holds, but values may not.
    """
    if condition in _impossible:
        return None
    order = walk([condition])
    if not opaque_functions and any(isinstance(term.op, Function) for term in order):
        order = walk(expand_functions([condition]))
    if order[-1].value is not None:
        return {} if order[-1].value else None
    names = {f"t{position}": term for position, term in enumerate(order) if term.name}
    if (model := model_of(script(order), names, seconds)) is None:
        _impossible[condition] = None
        return None
    return {names[name]: _number(text) for name, text in re.findall(r"\((t\d+) ([#\w]+)\)", model)}


def _number(text: str) -> int:
    return int(text.replace("#", "0"), 0) if text.startswith("#") else int(text == "true")


def _sort(width: int) -> str:
    return "Bool" if width == 1 else f"(_ BitVec {width})"


def script(order: list[Term]) -> str:
    """Asks whether the last node can be true. Names are positions, so that isomorphic graphs give one text."""
    names: dict[Term, str] = {}
    functions: dict[Function, str] = {}
    declarations, bindings = [], []
    for position, term in enumerate(order):
        names[term] = name = f"t{position}"
        if term.value is not None:
            names[term] = f"(_ bv{term.value} {term.width})" if term.width > 1 else "true" if term.value else "false"
        elif term.op is None:
            declarations.append(f"(declare-const {name} {_sort(term.width)})")
        elif isinstance(term.op, Function):
            if term.op not in functions:
                functions[term.op] = f"f{position}"
                operands = " ".join(_sort(arg.width) for arg in term.args)
                declarations.append(f"(declare-fun f{position} ({operands}) {_sort(term.width)})")
            bindings.append(f"(let (({name} ({functions[term.op]} {' '.join([names[arg] for arg in term.args])})))")
        else:
            bindings.append(f"(let (({name} {_expression(term.op, term, [names[arg] for arg in term.args])}))")
    if functions:
        logic, check = "QF_UFBV", "(check-sat-using (then simplify smt))"  # The default tactic takes ten times as long.
    elif all(term.width == 1 and term.op in _LOGIC for term in order):
        logic, check = "QF_BV", "(check-sat-using sat)"
    else:
        # Merging gates (aig) decides in a moment some casts on which z3's default tactic times out.
        logic, check = "QF_BV", "(check-sat-using (then simplify propagate-values bit-blast aig sat))"
    goal = f"{''.join(bindings)} {names[order[-1]]}{')' * len(bindings)}"
    return f"(set-logic {logic}){''.join(declarations)}(assert {goal}){check}"


def _expression(operator: op.Operator, term: Term, operands: list[str]) -> str:
    if operator is op.ITE or (operator.logical and term.width == 1):
        return f"({operator.logical} {' '.join(operands)})"
    vectors = [
        f"(ite {name} #b1 #b0)" if arg.width == 1 else name for name, arg in zip(operands, term.args, strict=True)
    ]
    text = operator.smt(term.shape, *vectors)
    return f"(= {text} #b1)" if term.width == 1 and not operator.predicate else text
