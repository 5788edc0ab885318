"""Times the GPU variants, and fits the constants of their cost models. See docs/calibration.md."""

import argparse
import sys
from pathlib import Path

import dataset
import report
import table
import timing
from fit import Fit
from models import CalibrationError, Models


def run_time(arguments: argparse.Namespace) -> None:
    count = timing.collect(
        Models(arguments.build),
        arguments.timings,
        seed=arguments.seed,
        seconds=arguments.seconds,
        most_problems=arguments.problems,
        buffer_floats=arguments.buffer_mib * 2**18,
    )
    print(f"timed {count} problems into {arguments.timings}")


def run_fit(arguments: argparse.Namespace) -> None:
    models = Models(arguments.build)
    data = dataset.load(arguments.timings, models)
    fitted, held_out = data.split()
    if len(fitted.seconds) == 0 or len(held_out.seconds) == 0:
        raise CalibrationError("too few problems to hold some out: time more")
    capability = data.devices[0].compute_capability
    start = arguments.start or table.nearest(capability)
    before = table.read(start)
    if unknown := set(arguments.without) - set(before):
        raise CalibrationError(f"the table has no {', '.join(unknown)}; a name is GROUP.CONSTANT")
    if unknown := set(arguments.only) - set(map(table.group_of, before)):
        raise CalibrationError(f"the table has no group {', '.join(unknown)}")
    after = Fit(models, fitted, before | dict.fromkeys(arguments.without, 0.0), arguments.only).run(arguments.steps)
    print(report.comparison(models, {"fitted": fitted, "held out": held_out}, {"before": before, "after": after}))
    if arguments.without and not arguments.output:
        return
    output = arguments.output or table.path_of(capability)
    gpus = data.gpus + (table.gpus_of(start) if arguments.only else [])
    table.write(output, after, capability, sorted(set(gpus)))
    print(f"wrote {output}")


def run_report(arguments: argparse.Namespace) -> None:
    models = Models(arguments.build)
    data = dataset.load(arguments.timings, models)
    if len(data.seconds) == 0:
        raise CalibrationError("the files hold no timings")
    path = arguments.table or table.nearest(data.devices[0].compute_capability)
    print(report.comparison(models, {"all": data}, {path.stem: table.read(path)}))


def main() -> int:
    parser = argparse.ArgumentParser(prog="calibrate", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder (default: build)")
    commands = parser.add_subparsers(required=True)

    time = commands.add_parser("time", help="time plans on the first GPU")
    time.set_defaults(run=run_time)
    time.add_argument("timings", type=Path, help="the file to write")
    time.add_argument("--seed", type=int, default=1)
    time.add_argument("--seconds", type=float, default=90, help="when to stop (default: 90)")
    time.add_argument("--problems", type=int, default=sys.maxsize, help="stop after so many")
    time.add_argument("--buffer-mib", type=int, default=1024, help="for inputs, and again for outputs (default: 1024)")

    fit = commands.add_parser("fit", help="fit a table to timings, with no GPU")
    fit.set_defaults(run=run_fit)
    fit.add_argument("timings", type=Path, nargs="+", help="files from GPUs of one architecture")
    fit.add_argument("--start", type=Path, help="the table to start from (default: the nearest)")
    fit.add_argument("--output", type=Path, help="the table to write (default: plugins/costs/sm_XY.hpp)")
    fit.add_argument("--steps", type=int, default=12)
    fit.add_argument("--only", action="append", default=[], metavar="GROUP", help="hold all other groups' constants")
    fit.add_argument(
        "--without", action="append", default=[], metavar="GROUP.CONSTANT", help="try it at zero; writes only --output"
    )

    check = commands.add_parser("report", help="say what a table loses on timings, with no GPU")
    check.set_defaults(run=run_report)
    check.add_argument("timings", type=Path, nargs="+")
    check.add_argument("--table", type=Path, help="(default: the nearest)")

    arguments = parser.parse_args()
    try:
        arguments.run(arguments)
    except (CalibrationError, OSError) as error:
        print(f"calibrate: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
