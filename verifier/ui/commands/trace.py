"""list a kernel's instructions, with their source lines and cycles"""

from argparse import ArgumentParser, Namespace

from msgspec.structs import replace

from verifier.apps.planning import plan
from verifier.base.errors import InputError, require_known
from verifier.base.grouping import grouped
from verifier.base.spellings import our_spelling
from verifier.base.text import printable
from verifier.checking.job import Job
from verifier.run.kernel_jobs import KernelJob
from verifier.run.runner import Runner
from verifier.ui.commands import common


def add_arguments(parser: ArgumentParser) -> None:
    common.add_selection(parser)
    parser.add_argument(
        "--format", type=our_spelling, metavar="NAME", help="the number format (default: the kernel's first)"
    )
    parser.add_argument("--chunk", type=int, default=0, metavar="N", help="the chunk to call it for (default: 0)")
    parser.epilog = "Without --chip, each kernel is listed for its first chip."


def run(args: Namespace) -> int:
    from verifier.checking.listing import Listing

    status = 0
    for job in Runner(progress=common.ProgressLine()).compile(_chosen(args)):
        listing = Listing(job.subjects["kernel"], args.chunk)
        common.show(map(printable, [*listing.lines(), ""]))
        status = 3 if listing.unsupported else status
    return status


def _chosen(args: Namespace) -> list[Job]:
    jobs = [job for job in plan(common.manifests(args), common.wanted(args)) if isinstance(job, KernelJob)]
    if not jobs:
        raise InputError("only a [kernel.NAME] table can be traced")
    if set(args.k) <= {job.kernel for job in jobs}:  # Whole names do not also select their longer namesakes.
        jobs = [job for job in jobs if job.kernel in args.k] or jobs
    if args.format:
        require_known(
            "format", [args.format], {job.format for job in jobs}, f"{jobs[0].manifest}: for {jobs[0].kernel}"
        )
    groups = grouped(
        (job for job in jobs if args.format in (None, job.format)),
        lambda job: (job.manifest, job.kernel, job.chip if args.chip else ""),
    )
    return [replace(first, subjects={"kernel": first.subjects["kernel"]}) for first, *_ in groups.values()]
