"""Runs a kernel on batches of inputs and judges each result, by the cheapest enclosure that settles it."""

import time
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache

import numpy as np

from verifier.base.formats import FP32
from verifier.decide.sweep.findings import Findings
from verifier.decide.sweep.judge import EXCEEDS, FAULT_SHIFT, MAY_EXCEED, MAY_FAULT, NEAR_ZERO, VAGUE, Fault, judge
from verifier.decide.sweep.saturation import saturated_blocks
from verifier.decide.sweep.space import BLOCK, Block
from verifier.decide.sweep.sweep import Sweep
from verifier.spec import numbers
from verifier.spec.real import taylor
from verifier.spec.real.exact import PRECISIONS, enclose_with_excess
from verifier.spec.real.expression import parse
from verifier.spec.real.intervals import Interval, enclose, point
from verifier.terms import Evaluator, Term, any_of, var
from verifier.terms.floats import double
from verifier.terms.operators import Batch
from verifier.terms.staged import WarmingEvaluator

Judged = tuple[Batch, Batch]  # Errors and states.
_DOUBTS, _FAULTS = MAY_EXCEED | MAY_FAULT, 0xFF >> FAULT_SHIFT << FAULT_SHIFT
_BINADE = 1 << FP32.mantissa_bits
_FEWEST_MODELLED = BLOCK // 16  # Inputs. Fewer do not repay the fitting of a polynomial.


class Scanner:
    def __init__(self, sweep: Sweep) -> None:
        self._sweep, self._bound, self._expression = sweep, sweep.bound, parse(sweep.bound.expression)
        variables = [var(f"axis {number}", axis.width) for number, axis in enumerate(sweep.space.axes)]
        self.kernel = WarmingEvaluator(variables, sweep.graph.on(variables))
        self._operands = variables[: len(self._bound.operand_formats)]
        self._result = var("result", self._bound.result_format.width)
        self._given = [*self._operands, self._result]
        flushed = list(map(numbers.flush, self._operands, self._bound.operand_formats))
        self._by_interval, self._by_interval_flushed = map(self._judging_by_interval, (self._operands, flushed))
        self._flushed = Evaluator(self._operands, flushed)
        is_subnormal = any_of(map(numbers.is_subnormal, self._operands, self._bound.operand_formats))
        self._is_subnormal = WarmingEvaluator(self._operands, [is_subnormal])
        self._by_model = cache(self._judging_by_model)
        self._fit = lru_cache(maxsize=1 << 10)(self._fitted)

    def run(self, shard: range, start: Findings, deadline: float) -> Findings:
        """Stops short at the deadline, which is a time of day because other machines are told it."""
        findings = start.examples()
        for block in self._sweep.space.blocks(shard):
            if time.time() > deadline:
                break
            count = len(block.columns[0])
            error = self._saturated.get(int(block.columns[0][0]) & -BLOCK) if block.moving == 0 else None
            if error is None:
                self.scan(block.columns, findings, self._modelled(block))
            else:  # Its first input stands for all.
                findings.add([column[:1] for column in block.columns], 1, np.array([error]), np.zeros(1, np.uint8), 0)
                findings.checked += count - 1
            findings.covered += count
        return findings

    @cached_property
    def _saturated(self) -> dict[int, float]:
        return saturated_blocks(self._sweep)

    def scan(
        self, columns: Sequence[Batch], findings: Findings, quick: Callable[[list[Batch]], Judged] | None = None
    ) -> tuple[Sequence[Batch], Batch]:
        """Adds to the findings. Returns the inputs that meet the assumptions, and their errors."""
        results, assumed = self.kernel(columns)
        if not assumed.all():
            if not assumed.any():
                return [column[:0] for column in columns], np.zeros(0)
            columns, results = [column[assumed] for column in columns], results[assumed]
        given = [*columns[: len(self._operands)], results]
        errors, states = quick(given) if quick else _judged(self._by_interval, given)
        if seen := _seen(states):
            excusable = self._excuse_subnormals(given, states) if seen & (MAY_FAULT | _FAULTS) else None
            if quick and len(at := self._unsettled(errors, states, findings)):
                _tighten(errors, states, at, _judged(self._by_interval, [column[at] for column in given]))
            self._settle_exactly(given, given, errors, states, findings)
            if excusable is not None and len(excusable := excusable[states[excusable] != 0]):
                states[excusable] = MAY_FAULT
            seen = _seen(states)
        findings.add(columns, len(self._operands), errors, states, seen)
        return columns, errors

    def measure(self, inputs: Sequence[int]) -> float:
        """The error at one input, as closely as Arb can tell."""
        columns = self.columns(inputs)
        given = [*columns[: len(self._operands)], self.kernel(columns)[0]]
        return float(min(_judged(self._by_interval, given)[0][0], self._by_ball(given, given, PRECISIONS[1])[0][0]))

    def result(self, inputs: Sequence[int]) -> int:
        return int(self.kernel(self.columns(inputs))[0][0])

    def columns(self, inputs: Sequence[int]) -> list[Batch]:
        """One input as a batch."""
        return [np.array([bits], axis.kind) for bits, axis in zip(inputs, self._sweep.space.axes, strict=True)]

    def _judging_by_interval(self, operands: Sequence[Term]) -> WarmingEvaluator:
        exact = enclose(self._expression, [point(double.widened(operand)) for operand in operands])
        return WarmingEvaluator(self._given, judge(self._bound, self._operands, self._result, exact))

    def _judging_by_model(self, moving: int) -> WarmingEvaluator:
        x, scalars = double.widened(self._operands[moving]), [var(f"model {n}", 64) for n in range(taylor.NUMBERS)]
        exact = Interval(*taylor.enclose_by_model(x, scalars))
        # Only an absolute bound can be finer than float64's spacing, and the excess slows every input.
        is_fine = any(tolerance.absolute is not None for tolerance in self._bound.tolerances)
        excess = taylor.enclose_by_model(x, scalars, double.widened(self._result)) if is_fine else None
        return WarmingEvaluator(self._given, judge(self._bound, self._operands, self._result, exact, excess), scalars)

    def _modelled(self, block: Block) -> Callable[[list[Batch]], Judged] | None:
        """Takes the polynomial of the widest range around the block that has one, from a whole binade down."""
        formats, moving, run = self._bound.operand_formats, block.moving, block.columns[block.moving]
        if formats[moving : moving + 1] != (FP32,) or len(run) < _FEWEST_MODELLED:
            return None
        others = tuple([0 if at == moving else int(block.columns[at][0]) for at in range(len(formats))])
        size, start = _BINADE, int(run[0])
        if not 0 < abs(FP32.decode(start & -size)) < np.inf:
            return None
        while (model := self._fit(moving, others, start & -size, size)) is None:
            ends = start & -size, (start & -size) + size - BLOCK
            if size == BLOCK or all(self._fit(moving, others, end, BLOCK) is None for end in ends):
                return None  # Most likely no block between them has one either.
            size //= 2
        return lambda given: _judged(self._by_model(moving), [*given, *model])

    def _fitted(self, moving: int, others: tuple[int, ...], start: int, size: int) -> list[Batch] | None:
        operands = [format.decode(bits) for bits, format in zip(others, self._bound.operand_formats, strict=True)]
        model = taylor.fit(self._expression, operands, moving, (FP32.decode(start), FP32.decode(start + size - 1)))
        return model and [double.as_batch(number) for number in model.numbers]

    def _excuse_subnormals(self, given: list[Batch], states: Batch) -> Batch | None:
        """A result is also right if it is right for the flushed operands. Returns where that cannot be told."""
        (is_subnormal,) = self._is_subnormal(given[:-1])
        if not is_subnormal.any():
            return None
        at = np.flatnonzero(is_subnormal & (states != 0))
        if not len(at):
            return None
        given = [column[at] for column in given]
        errors, as_flushed = _judged(self._by_interval_flushed, given)
        self._settle_exactly(given, self._flushed(given[:-1]), errors, as_flushed, Findings())
        states[at[as_flushed & (MAY_FAULT | _FAULTS) == 0]] = 0
        doubted: Batch = at[as_flushed & MAY_FAULT != 0]
        return doubted

    def _unsettled(self, errors: Batch, states: Batch, findings: Findings) -> Batch:
        """In a long sweep, only those that could change a verdict or the worst error."""
        doubts, known_error = _DOUBTS, 0.0
        if self._sweep.space.size > BLOCK:
            doubts = (0 if findings.violation else MAY_EXCEED) | (0 if findings.faults else MAY_FAULT)
            known_error = findings.max_error
        if not _seen(states) & (doubts | VAGUE):
            return np.zeros(0, np.intp)
        return np.flatnonzero((states & doubts != 0) | ((states & VAGUE != 0) & (errors > known_error)))

    def _settle_exactly(
        self, given: list[Batch], operands: Sequence[Batch], errors: Batch, states: Batch, findings: Findings
    ) -> None:
        for precision in PRECISIONS:
            _blame_both_near_zero(states)
            if not len(at := self._unsettled(errors, states, findings)):
                break
            own, own_operands = ([column[at] for column in columns] for columns in (given, operands))
            _tighten(errors, states, at, self._by_ball(own, own_operands, precision))
        _blame_both_near_zero(states)
        if _seen(states) & MAY_EXCEED:  # These are reported as doubts, and may not pass for the worst.
            errors[states & (MAY_EXCEED | VAGUE) == MAY_EXCEED | VAGUE] = 0

    def _by_ball(self, given: list[Batch], operands: Sequence[Batch], precision: int) -> Judged:
        formats = self._bound.operand_formats
        values = [map(format.decode, column.tolist()) for column, format in zip(operands, formats, strict=False)]
        results = map(self._bound.result_format.decode, given[-1].tolist())
        pairs = [
            enclose_with_excess(self._expression, point, precision, result)
            for result, *point in zip(results, *values, strict=True)
        ]
        ends = np.array([(value.low, value.high, excess.low, excess.high) for value, excess in pairs]).view(np.uint64)
        are_open = np.array([value.is_open and excess.is_open for value, excess in pairs])
        return _judged(self._by_ends, [*given, *ends.T, are_open])

    @cached_property
    def _by_ends(self) -> WarmingEvaluator:
        low, high, least, most = ends = [var(f"end {number}", 64) for number in range(4)]
        is_open, unknown = var("open", 1), low.eq(double.negated(double.INFINITY)) & high.eq(double.INFINITY)
        exact = Interval(low, high, double.is_nan(low), unknown)
        judgement = judge(self._bound, self._operands, self._result, exact, (least, most), is_open)
        return WarmingEvaluator([*self._given, *ends, is_open], judgement)


def _judged(evaluator: WarmingEvaluator, inputs: Sequence[Batch]) -> Judged:
    errors, states = evaluator(inputs)
    return errors.view(np.float64), states


def _seen(states: Batch) -> int:
    return int(np.bitwise_or.reduce(states))


def _tighten(errors: Batch, states: Batch, at: Batch, other: Judged) -> None:
    """Both judgements are true: what either is sure of stands, and only the doubts that they share remain."""
    old, new = states[at], other[1]
    errors[at] = np.minimum(errors[at], other[0])
    fault = np.maximum(old & _FAULTS, new & _FAULTS)
    states[at] = fault | (old | new) & (EXCEEDS | NEAR_ZERO) | old & new & (_DOUBTS | VAGUE)


def _blame_both_near_zero(states: Batch) -> None:
    """No precision may tell a zero from an underflow. A result that is wrong either way fails both properties."""
    if _seen(states) & NEAR_ZERO:
        at = np.flatnonzero(states & NEAR_ZERO)
        old = states[at]
        fault = np.where(old & MAY_FAULT, Fault.UNDERFLOW << FAULT_SHIFT, old & _FAULTS)
        states[at] = fault | np.where(old & MAY_EXCEED, EXCEEDS, old & EXCEEDS)


@lru_cache(maxsize=1)
def scanner_for(sweep: Sweep) -> Scanner:
    """A worker compiles once for all its shards of a sweep."""
    return Scanner(sweep)
