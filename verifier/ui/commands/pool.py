"""check max_pool2d for one shape, with the kernel that the selection picks"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from msgspec import to_builtins
from msgspec.structs import replace

from verifier.apps.pool2d.selection.request import Request, Selector
from verifier.apps.pool2d.shape import ShapeText
from verifier.base.errors import InputError
from verifier.base.results import FORMAT, Report
from verifier.base.saved import Run
from verifier.ui.commands import common


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--chip", required=True, metavar="NAME", help="a chip's name, or its description file")
    parser.add_argument("--input", required=True, metavar="NxCxHxW", help="batch, channels, height and width")
    parser.add_argument("--window", required=True, metavar="HxW")
    parser.add_argument("--stride", default="", metavar="HxW", help="default: the window")
    parser.add_argument("--padding", default="0x0", metavar="HxW", help="on each side (default: %(default)s)")
    parser.add_argument("--dilation", default="1x1", metavar="HxW", help="default: %(default)s")
    parser.add_argument("--ceil-mode", action="store_true", help="round the output's size up")
    parser.add_argument("--indices", action="store_true", help="return and check the indices too")
    parser.add_argument("--selection", type=Path, metavar="FILE", help="a verify.toml to use for the bundled selection")
    parser.add_argument("--variant", default="", metavar="KERNEL", help="use this one, even if it is not proved")
    parser.add_argument("--ttnn", action="store_true", help="run the first windows through ttnn's own compute kernel")
    common.add_run_options(parser)


def run(args: Namespace) -> int:
    request = Request(
        chip=str(Path(args.chip).absolute()) if args.chip.endswith(".toml") else args.chip,
        shape=ShapeText(*[getattr(args, key) for key in ShapeText.__struct_fields__]),
        selection=str(args.selection.absolute()) if args.selection else "",
        variant=args.variant,
        ttnn=args.ttnn,
    )

    def produce() -> Run:
        runner = common.runner(args)
        if request.ttnn:
            if request.selection or request.variant:
                raise InputError("--ttnn takes no --selection and no --variant")
            return Run(Report(FORMAT, runner.run([request.job()])), "pool", to_builtins(request))
        job = Selector(request).select(runner)
        chosen = replace(request, variant=job.pooling.variant.kernel)  # A replay must not choose again.
        return Run(Report(FORMAT, runner.run([job])), "pool", to_builtins(chosen))

    return common.conclude(args, produce)
