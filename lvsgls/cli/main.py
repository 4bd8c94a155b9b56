"""The entry point. It imports almost nothing, so that --help answers at once."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence

from lvsgls import __version__
from lvsgls.cli import commands
from lvsgls.cli.locations import CONF
from lvsgls.core.errors import LvsglsError

_COMMANDS = {"report": commands.report, "predict": commands.predict, "cache": commands.cache}
_USAGE = """\
lvsgls                                      the demo: a small sweep, with figures
       lvsgls [-m] KEY=VALUE[,VALUE...] ...        a run, or a sweep over every combination
       lvsgls report DIR... [output=DIR] [plot.KEY=VALUE ...]
       lvsgls predict MODEL IMAGE_OR_FOLDER... [output=FILE.csv] [function=FILE.py:NAME]
       lvsgls cache [clear]"""
_EXAMPLES = """\
examples:
  lvsgls dataset=scene15 descriptor=lvs encoder=lsc classifier=svm trials=5
  lvsgls -m dataset=scene15 descriptor=hog encoder=glc,gls encoder.grid=2,4,6
  lvsgls experiment=best dataset=folder dataset.root=photos save_model=all
  lvsgls descriptor=lvs --cfg job           every setting of that run"""


def _help_text() -> str:
    import textwrap

    lines = ["choices:"]
    for group in ("dataset", "descriptor", "encoder", "classifier", "experiment"):
        names = ", ".join(sorted(path.stem for path in (CONF / group).glob("*.yaml")))
        lines += textwrap.wrap(f"{group:<12}{names}", 100, initial_indent="  ", subsequent_indent=" " * 14)
    settings = (CONF / "config.yaml").read_text("utf-8").split("\n\n")[1:-1]
    return "\n\n".join(
        ["\n".join(lines), "settings:\n" + textwrap.indent("\n".join(settings), "  "), _EXAMPLES]
    )


def _dispatch(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        "lvsgls",
        _USAGE,
        epilog=_help_text(),
        allow_abbrev=False,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep; implied by a list of values")
    parser.add_argument("--dry-run", action="store_true", help="the same as dry_run=true")
    parser.add_argument("-c", "--cfg", choices=["job"], help="print each job's settings, and run nothing")
    parser.add_argument(
        "-cd", "--config-dir", metavar="DIR", help="a folder with your own experiment/NAME.yaml"
    )
    parser.add_argument("--version", action="version", version=f"lvsgls {__version__}")
    options = parser.parse_intermixed_args(arguments)
    if options.words and options.words[0] in _COMMANDS:
        if options.dry_run or options.cfg:
            raise LvsglsError(f"--dry-run and --cfg are for runs, and not for lvsgls {options.words[0]}.")
        return _COMMANDS[options.words[0]](options.words[1:])

    from lvsgls.cli.run import run

    return run(options.words + ["dry_run=true"] * options.dry_run, options.config_dir, bool(options.cfg))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit code."""
    # BLAS runs on our threads. Left alone, each copy of it would start a pool that only spins.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Freeing one large block raises glibc's thresholds, so that each image's arrays reuse memory without page faults.
    bytes(30 * 2**20)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
            return _dispatch(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `| head`
        return 141
    except (LvsglsError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
