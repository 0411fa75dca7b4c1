"""What a sweep has measured, in words and as a plot of error against input."""

import math
from collections.abc import Iterator

from markupsafe import Markup

from verifier.base.formats import FP32
from verifier.base.profiles import BUCKET_BITS, INFINITE_ERROR, Profile, show_error
from verifier.base.results import Result

_MOST_SPANS = 6
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 720, 250, 56, 16, 28, 36
_SIGN = 1 << BUCKET_BITS - 1
_SHIFT = FP32.width - BUCKET_BITS
_LAST = (FP32.encode(math.inf) >> _SHIFT) - 1  # The bucket of the largest finite magnitudes.
_TICKS = (1e-20, 1e-3, 1, 100, 1e20)
_ZOOMED, _ZOOM = range(FP32.encode(2.0**-12) >> _SHIFT, FP32.encode(2.0**10) >> _SHIFT), 12  # Where most happens.
_FLOOR = -2  # The power of ten, in ULPs, at the foot of the plot.
_MOST_LINES = 6


def remarks(result: Result) -> Iterator[str]:
    if (profile := result.profile) is None:
        return
    if result.max_ulp is not None:
        label = "worst error" if profile.complete else "worst error found"
        before = f"{show_error(result.reference_profile.max_ulp)} -> " if result.reference_profile else ""
        yield f"{label}: {before}{show_error(profile.max_ulp)}{f'; {profile.worst}' if profile.worst else ''}"
    if spans := profile.exceeding:
        shown = [f"{span.low}" if span.low == span.high else f"{span.low} to {span.high}" for span in spans]
        more = f" and {len(spans) - _MOST_SPANS} more ranges" if len(spans) > _MOST_SPANS else ""
        count = sum(span.inputs for span in spans)
        yield f"{_inputs(count)} beyond the bound, with a in: {', '.join(shown[:_MOST_SPANS])}{more}"
    for fault in profile.faults:
        yield f"{fault.kind}, {_inputs(fault.inputs)}: {fault.example}"


def _inputs(count: int) -> str:
    return f"{count:,} input{'' if count == 1 else 's'}"


def plot(result: Result) -> Markup:
    """An inline SVG, or nothing if the result has no curve. It takes its colours from the page."""
    if result.profile is None or result.max_ulp is None:
        return Markup()
    old = result.reference_profile
    curves = {"before": old, "after": result.profile} if old else {"": result.profile}
    errors = [error for profile in curves.values() for error in profile.curve.values()]
    top = math.ceil(math.log10(max([1.1, *[error for error in errors if error < INFINITE_ERROR]])))
    parts = [*_axes(top, INFINITE_ERROR in errors)]
    for number, (name, profile) in enumerate(curves.items()):
        colour = "var(--amber)" if name == "before" else "var(--blue)"
        line = Markup('<path d="{}" fill="none" stroke="{}" stroke-width="{}"/>')
        parts.append(line.format(_path(profile, top), colour, 3 if name == "before" else 1.25))
        label = f"{name or profile.function[:50]}: worst error {show_error(profile.max_ulp)}"
        parts.append(_text(_LEFT + number * _WIDTH / 2.5, 12, label, "start", colour))
    svg = Markup(
        '<svg class="errors" role="img" viewBox="0 0 {} {}" font-size="12" style="width: 100%; max-width: {}px">'
        "<title>The error of {} against a</title>{}</svg>"
    )
    return svg.format(_WIDTH, _HEIGHT, _WIDTH, result.profile.function, Markup().join(parts))


def _stretched(bucket: int) -> int:
    return bucket + (_ZOOM - 1) * (min(max(bucket, _ZOOMED.start), _ZOOMED.stop) - _ZOOMED.start)


def _x(bucket: int) -> float:
    """Zero is in the middle, and each side is logarithmic."""
    share = _stretched(bucket % _SIGN) / _stretched(_LAST)
    return _LEFT + (_WIDTH - _LEFT - _RIGHT) * (1 - share if bucket >= _SIGN else 1 + share) / 2


def _y(error: float, top: int) -> float:
    if error >= INFINITE_ERROR:
        return _TOP - 8
    height = (math.log10(max(error, 10.0**_FLOOR)) - _FLOOR) / (top - _FLOOR)
    return _HEIGHT - _BOTTOM - height * (_HEIGHT - _TOP - _BOTTOM)


def _path(profile: Profile, top: int) -> str:
    buckets = [*range(_SIGN + _LAST, _SIGN - 1, -1), *range(_LAST + 1)]
    heights = [round(_y(profile.curve.get(bucket, 0), top)) for bucket in buckets]
    corners = [at for at in range(len(buckets)) if at in (0, len(buckets) - 1) or len({*heights[at - 1 : at + 2]}) > 1]
    return "M" + " ".join(f"{_x(buckets[at]):.1f},{heights[at]}" for at in corners)


def _axes(top: int, has_infinite: bool) -> Iterator[Markup]:
    rule = Markup('<path d="M{:.0f},{:.0f} {:.0f},{:.0f}" stroke="var(--line)"/>')
    step = math.ceil((top - _FLOOR) / _MOST_LINES)
    for power in range(-(-_FLOOR // step) * step, top + 1, step):
        y = _y(10.0**power, top)
        yield rule.format(_LEFT, y, _WIDTH - _RIGHT, y) + _text(_LEFT - 6, y + 4, f"{10.0**power:g}", "end")
    if has_infinite:
        yield _text(_LEFT - 6, _y(INFINITE_ERROR, top), "infinite", "end")
    for value in (*_TICKS, *[-tick for tick in _TICKS]):
        x, foot = _x(FP32.encode(value) >> _SHIFT), _HEIGHT - _BOTTOM
        yield rule.format(x, _TOP, x, foot) + _text(x, foot + 14, f"{value:g}", "middle")
    yield _text(_WIDTH / 2, _HEIGHT - 4, "error in ULPs against a", "middle")


def _text(x: float, y: float, text: str, anchor: str, colour: str = "var(--muted)") -> Markup:
    return Markup('<text x="{:.0f}" y="{:.0f}" text-anchor="{}" fill="{}">{}</text>').format(x, y, anchor, colour, text)
