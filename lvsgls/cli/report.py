"""lvsgls report: the tables, figures and page of saved results."""

from collections.abc import Sequence
from dataclasses import fields

from lvsgls.cli.arguments import paths_and_options
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.paths import expanded


def report(arguments: Sequence[str]) -> int:
    """lvsgls report DIR... [output=DIR] [plot=FILE.yaml] [plot.KEY=VALUE ...]"""
    from lvsgls.reporting.options import PlotOptions, names_in, yaml_mapping
    from lvsgls.reporting.report import write_report
    from lvsgls.reporting.results import load_results, write_results
    from lvsgls.reporting.terminal import summary_text

    keys = [f"plot.{field.name}" for field in fields(PlotOptions)]
    names, options = paths_and_options(arguments, ["output", "plot", *keys])
    if not names:
        raise LvsglsError("Name a result folder: lvsgls report DIR...")
    folders = [expanded(name) for name in names]
    given = yaml_mapping(options["plot"][-1], "plot") if "plot" in options else {}
    given = given["plot"] if isinstance(given.get("plot"), dict) else given  # as in an experiment's file
    if unknown := [name for name in given if f"plot.{name}" not in keys]:
        raise unknown_choice("option", f"plot.{unknown[0]}", keys)
    given |= {name: "" for name, value in given.items() if value == "null"}
    given |= {key.removeprefix("plot."): options[key][-1] for key in keys if key in options}
    plot = PlotOptions(**given)
    results = load_results(*folders)
    home = folders[0].parent if folders[0].is_file() else folders[0]
    usual = home if len(folders) == 1 else home / "merged"
    output = expanded(options["output"][-1]) if "output" in options else usual
    if output == folders[0] and (output / "jobs").is_dir():  # a sweep that was killed has collected nothing
        write_results(output)
    summary = summary_text(results, names_in(plot.average), plot.metric or None)
    print(f"{summary}\n\nReport: {write_report(folders, output, plot)}")
    return 0
