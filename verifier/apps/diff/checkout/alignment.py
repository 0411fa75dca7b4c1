"""Which of a function's old parameters are which of its new ones."""

from collections.abc import Sequence

from verifier.apps.cpp.functions import Parameter
from verifier.apps.scaffold.values import is_width_switch


def aligned(olds: Sequence[Parameter], news: Sequence[Parameter]) -> dict[int, int]:
    """By name. Those that are left keep their order, and were renamed if their types agree."""
    places = {parameter.name: at for at, parameter in enumerate(news) if parameter.name}
    found = {at: places[parameter.name] for at, parameter in enumerate(olds) if parameter.name in places}
    left = [at for at in range(len(olds)) if at not in found], [a for a in range(len(news)) if a not in found.values()]
    for before, after in zip(*left, strict=False):
        old, new = olds[before], news[after]
        if plain_type(old) == plain_type(new) and is_width_switch(old) == is_width_switch(new):
            found[before] = after
    return found


def plain_type(parameter: Parameter) -> str:
    return parameter.type.rpartition("::")[2]
