"""A schedule like that of ttnn 0.81.1's max_pool2d with indices. docs/pooling.md lists what it rests on."""

from verifier.apps.pool2d.integers import Number, choose, divide_up
from verifier.apps.pool2d.schedule import Schedule, Source
from verifier.apps.pool2d.shape import Shape

_PAGES = 2  # Of the buffer that chunks pass through. It is filled with -inf once, at the start.
_NOWHERE = -1
_UNSET_INDEX = -1  # Stands for whatever memory held.


class TtnnSchedule(Schedule):
    """Padding and unused rows are -inf. In a window that needs chunks, each of its rows is cut up by itself."""

    def chunks(self, shape: Shape) -> Number:
        return 1 if shape.window <= self.rows else shape.window_height * divide_up(shape.window_width, self.rows)

    def source(self, shape: Shape, output_h: Number, output_w: Number, chunk: Number, row: Number) -> Source:
        if shape.window <= self.rows:
            down, across = divmod(row, shape.window_width)
            held, labelled = choose(row < shape.window, across, _NOWHERE), row < shape.window
        else:
            down, part = divmod(chunk, divide_up(shape.window_width, self.rows))
            across = part * self.rows + row
            # A short chunk leaves the rest of its page as it was, while the indices of all rows move on.
            held = choose(across < shape.window_width, across, across - _PAGES * self.rows)
            labelled = row < shape.window_width
        vertical, horizontal = shape.vertical, shape.horizontal
        h = vertical.position(output_h, down)
        w = choose(held < 0, _NOWHERE, horizontal.position(output_w, held))
        label = self.label(shape, h, horizontal.position(output_w, across))
        return Source(h, w, choose(labelled, label, _UNSET_INDEX))
