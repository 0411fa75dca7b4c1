"""Lets a spec build a formula once and use it for every channel."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from verifier.terms.graph import variables
from verifier.terms.inlining import InlineFunction, inline
from verifier.terms.term import Term, var

Parameters = ParamSpec("Parameters")
Terms = TypeVar("Terms", bound=Term | tuple[Term, ...])


def formula(build: Callable[Parameters, Terms]) -> Callable[Parameters, Terms]:
    """Decorates a pure function of terms, lists of terms and plain values that returns a term or a tuple of terms.

    It changes no result. The function runs once for each mix of widths and plain values, and not once for each call.
    """
    known: dict[object, tuple[list[InlineFunction], bool]] = {}
    call: Callable[..., Any] = build

    def define(args: Sequence[Any], keywords: dict[str, Any]) -> tuple[list[InlineFunction], bool]:
        parameters: list[Term] = []

        def parameter(term: Term) -> Term:
            parameters.append(var(f"parameter {len(parameters)} of {build.__qualname__}", term.width))
            return parameters[-1]

        result = call(*[_map(parameter, arg) for arg in args], **{k: _map(parameter, v) for k, v in keywords.items()})
        bodies = [result] if isinstance(result, Term) else list(result)
        if captured := set(variables(bodies)) - set(parameters):
            raise TypeError(f"formula {build.__name__} uses {captured.pop().name}, which is not one of its arguments")
        return [InlineFunction(parameters, body) for body in inline(bodies)], isinstance(result, Term)

    @wraps(build)
    def apply(*args: Any, **keywords: Any) -> Any:
        operands: list[Term] = []

        def shape(arg: Any) -> object:
            if isinstance(arg, Term):
                operands.append(arg)
                return Term, arg.width
            if type(arg) in (list, tuple):
                return type(arg), *map(shape, arg)
            return type(arg), repr(arg) if isinstance(arg, float) else arg  # Python takes -0.0 for 0.0.

        key = (*keywords, *map(shape, (*args, *keywords.values())))
        if key not in known:
            known[key] = define(args, keywords)
        functions, single = known[key]
        return functions[0].of(operands) if single else tuple([function.of(operands) for function in functions])

    return apply


def _map(change: Callable[[Term], Term], arg: Any) -> Any:
    if type(arg) in (list, tuple):
        return type(arg)([_map(change, item) for item in arg])
    return change(arg) if isinstance(arg, Term) else arg
