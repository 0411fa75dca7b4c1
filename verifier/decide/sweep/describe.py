"""Puts findings into the records that reports show."""

import math
from collections.abc import Iterator

import numpy as np

from verifier.base.profiles import INFINITE_ERROR, Profile, Sample, Span, SpecialFault
from verifier.decide.sweep.findings import Findings, Inputs, Stretch
from verifier.decide.sweep.judge import Fault
from verifier.decide.sweep.scanner import scanner_for
from verifier.decide.sweep.sweep import Sweep
from verifier.spec.real.exact import PRECISIONS, UNKNOWN, enclose_exactly
from verifier.spec.real.expression import parse

_SMALLEST_PLOTTED = 0.001  # ULPs.


def exact_value(sweep: Sweep, inputs: Inputs) -> float:
    """To float64's precision. NaN also if Arb cannot tell."""
    bound = sweep.bound
    operands = [format.decode(bits) for bits, format in zip(inputs, bound.operand_formats, strict=False)]
    enclosure = enclose_exactly(parse(bound.expression), operands, PRECISIONS[-1])
    return math.nan if enclosure == UNKNOWN else min(enclosure.low, enclosure.high, key=abs)


def sample(sweep: Sweep, inputs: Inputs) -> Sample:
    bound = sweep.bound
    operands = [format.show(bits) for bits, format in zip(inputs, bound.operand_formats, strict=False)]
    result = bound.result_format.show(scanner_for(sweep).result(inputs))
    exact = f"{exact_value(sweep, inputs):.12g}"
    return Sample(operands, result, exact if "e" in exact else repr(float(exact)))


def error_at(sweep: Sweep, inputs: Inputs) -> float:
    return min(abs(scanner_for(sweep).measure(inputs)), INFINITE_ERROR)  # No error is 0, not -0.


def accuracy_profile(sweep: Sweep, findings: Findings) -> Profile:
    show = sweep.bound.operand_formats[0].show
    spans = []
    for first, last, inputs in _joined(findings.exceeding):
        low, high = sorted([show(first), show(last)], key=float)
        spans.append(Span(low, high, inputs))
    curve = {bucket: min(float(f"{error:.3g}"), INFINITE_ERROR) for bucket, error in sorted(findings.curve.items())}
    max_ulp = error_at(sweep, findings.worst.inputs) if findings.worst else 0
    return Profile(
        function=sweep.bound.expression,
        complete=findings.covered == sweep.space.size,
        max_ulp=max_ulp,
        worst=sample(sweep, findings.worst.inputs) if findings.worst and max_ulp else None,
        exceeding=sorted(spans, key=lambda span: float(span.low)),
        curve={bucket: error for bucket, error in curve.items() if error >= _SMALLEST_PLOTTED},
    )


def faults_profile(sweep: Sweep, findings: Findings) -> Profile:
    faults = [
        SpecialFault(Fault(kind).label, findings.fault_counts.get(kind, 1), sample(sweep, case.inputs))
        for kind, case in sorted(findings.faults.items())
    ]
    return Profile(function=sweep.bound.expression, complete=findings.covered == sweep.space.size, faults=faults)


def all_outputs(sweep: Sweep) -> bytes:
    """For one operand of 16 bits, whatever the assumptions, and with zeros for all else that the result reads."""
    if [format.width for format in sweep.bound.operand_formats] != [16]:
        return b""
    inputs = np.arange(1 << 16, dtype=np.uint16)
    results, _ = scanner_for(sweep).kernel(
        [inputs, *[np.zeros(len(inputs), axis.kind) for axis in sweep.space.axes[1:]]]
    )
    return results.astype(results.dtype.newbyteorder("<")).tobytes()


def _joined(stretches: dict[int, Stretch]) -> Iterator[Stretch]:
    """Those of neighbouring buckets become one. The two signs never meet, since NaNs lie between them."""
    for bucket in sorted(stretches):
        if bucket - 1 not in stretches:
            first, inputs = stretches[bucket].first, 0
        inputs += stretches[bucket].inputs
        if bucket + 1 not in stretches:
            yield Stretch(first, stretches[bucket].last, inputs)
