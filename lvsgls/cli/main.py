"""The entry point. It imports almost nothing, so that --help answers at once."""

import argparse
import os
import shlex
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from lvsgls import __version__
from lvsgls.config.locations import CONF
from lvsgls.core import registry
from lvsgls.core.errors import LvsglsError, unknown_choice

_COMMANDS = (
    "data",
    "report",
    "predict",
    "score",
    "features",
    "explain",
    "cache",
)  # each a function in the module of its name
_USAGE = """\
lvsgls                                      the demo: a small sweep, with figures
       lvsgls [-m] KEY=VALUE[,VALUE...] ...        a run, or a sweep over every combination
       lvsgls data ROOT [dataset.KEY=VALUE ...] [output=PAGE.html]
       lvsgls report DIR... [output=DIR] [plot.KEY=VALUE ...]
       lvsgls predict MODEL IMAGE_OR_FOLDER... [output=FILE.csv] [function=FILE.py:NAME]
       lvsgls score MODEL ROOT [dataset.KEY=VALUE ...] [same_groups=true|false] [function=FILE.py:NAME]
       lvsgls features [MODEL] ROOT [KEY=VALUE ...] output=FILE.npz
       lvsgls explain [MODEL] IMAGE [class=NAME] [output=DIR]
       lvsgls cache [clear]"""
_EXAMPLES = """\
examples:
  lvsgls dataset=scene15 descriptor=lvs encoder=lsc classifier=svm trials=5
  lvsgls dataset.root=photos descriptor=hog,mine.py:ridges dataset.folds=5
  lvsgls dataset.root=photos descriptor=hog encoder.grid=2,4,6 select=encoder.grid
  lvsgls experiment=best dataset.root=photos save_model=all
  lvsgls descriptor=lvs --cfg job           every setting of that run
  lvsgls descriptor=lvs --help              what that part's settings mean"""
_INFO = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


def _help_text() -> str:
    import textwrap

    lines = ["choices:"]
    for group in ("dataset", *registry.KINDS, "experiment"):
        files = sorted(path.stem for path in (CONF / group).glob("*.yaml"))
        names = ", ".join(files or [*registry.names(group), "or FILE.py:NAME"])
        lines += textwrap.wrap(f"{group:<12}{names}", 100, initial_indent="  ", subsequent_indent=" " * 14)
    settings = (CONF / "config.yaml").read_text("utf-8").split("\n\n")[1:-1]
    return "\n\n".join(
        ["\n".join(lines), "settings:\n" + textwrap.indent("\n".join(settings), "  "), _EXAMPLES]
    )


def _parser() -> argparse.ArgumentParser:
    """Hydra's own parser fails on Python 3.14, and importing it would slow --help."""
    parser = argparse.ArgumentParser("lvsgls", _USAGE, allow_abbrev=False, add_help=False)
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    add("-h", "--help", action="store_true", help="show this, or the settings of the parts named")
    add("-m", "--multirun", action="store_true", help="sweep; implied by a list of values")
    add("--dry-run", action="store_true", help="the same as dry_run=true")
    add("-c", "--cfg", choices=["job", "hydra", "all"], help="print the settings, and run nothing")
    add("--resolve", action="store_true", help="with --cfg: resolve Hydra's own interpolations too")
    add("-p", "--package", metavar="KEY", help="with --cfg: only this group of settings")
    add(
        "-i", "--info", nargs="?", const="all", choices=_INFO, metavar="KIND", help="print how Hydra composes"
    )
    add("-sc", "--shell-completion", action="store_true", help='eval "$(lvsgls -sc install=bash)"')
    add("-cd", "--config-dir", metavar="DIR", help="a folder with your own experiment/NAME.yaml")
    add("--version", action="version", version=f"lvsgls {__version__}")
    for flags in (["-cn", "--config-name"], ["-cp", "--config-path"], ["--experimental-rerun"]):
        add(*flags, dest="refused", action="store_const", const=flags[-1], help=argparse.SUPPRESS)
    return parser


def _dispatch(arguments: Sequence[str]) -> int:
    parser = _parser()
    options, unknown = parser.parse_known_intermixed_args(arguments)
    if unknown:
        raise LvsglsError(f"Unknown option {unknown[0]}. Settings are written KEY=VALUE: see lvsgls --help.")
    words = options.words
    if options.refused:
        raise LvsglsError(
            f"{options.refused} is not supported. Use --config-dir FOLDER with experiment=NAME."
        )
    if options.help:
        parts = [word.partition("=")[::2] for word in words if word.partition("=")[0] in registry.KINDS]
        print(
            import_module("lvsgls.cli.parts_help").parts_help(parts)
            if parts
            else f"{parser.format_help()}\n{_help_text()}"
        )
        return 0
    is_inspection = options.cfg or options.info or options.shell_completion
    if words and words[0] in _COMMANDS:
        if options.dry_run or is_inspection:
            raise LvsglsError(f"--dry-run, --cfg and --info are for runs, and not for lvsgls {words[0]}.")
        return getattr(import_module(f"lvsgls.cli.{words[0]}"), words[0])(words[1:])
    if words and "=" not in words[0] and not words[0].startswith("~") and not options.shell_completion:
        place = shlex.quote(words[0])
        hint = f" To run on that folder, write dataset.root={place}." * os.path.isdir(words[0])  # noqa: PTH112
        raise LvsglsError(f"{unknown_choice('command', words[0], _COMMANDS)} Settings are key=value.{hint}")
    if (options.resolve or options.package) and not options.cfg:
        raise LvsglsError("--resolve and --package go with --cfg.")
    if is_inspection:
        from lvsgls.config import inspection

        if options.shell_completion:
            inspection.complete(words, options.config_dir)
        elif options.info:
            inspection.show_info(options.info, words, options.config_dir)
        else:
            print(
                inspection.config_text(
                    options.cfg, words, options.config_dir, options.package, options.resolve
                ),
                end="",
            )
        return 0

    from lvsgls.cli.run import run

    return run(words + ["dry_run=true"] * options.dry_run, options.config_dir, options.multirun)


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
