"""lvsgls explain: draw what the methods see in one picture."""

from collections.abc import Sequence

from lvsgls.cli.arguments import MODEL_OPTIONS, opened_model, paths_and_options
from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded

_PLOT = ("width", "height", "style", "formats")


def explain(arguments: Sequence[str]) -> int:
    """lvsgls explain [MODEL] IMAGE [class=NAME] [output=DIR] [plot.KEY=VALUE ...]"""
    keys = ["output", "class", *MODEL_OPTIONS, *(f"plot.{name}" for name in _PLOT)]
    names, options = paths_and_options(arguments, keys)
    if len(names) not in (1, 2) or ("class" in options and len(names) == 1):
        raise LvsglsError(
            "Name a model and one image: lvsgls explain MODEL IMAGE. An image alone gives LVS's maps."
        )

    from lvsgls.data.sources import as_sources
    from lvsgls.descriptors.lvs import LVS
    from lvsgls.reporting import picture_plots as plots, style
    from lvsgls.reporting.options import parsed
    from lvsgls.reporting.sheet import Sheet, rendered
    from lvsgls.storage.files import atomic_path

    width, height, look, formats = (
        parsed(name, options.get(f"plot.{name}", [""])[-1]) or None for name in _PLOT
    )
    if not (image := expanded(names[-1])).is_file():
        raise LvsglsError(f"{image} is not an image file.")
    source, model = as_sources([image])[0], opened_model(names[0], options) if len(names) == 2 else None
    sheets = {}
    with style.context(look):
        if model:
            found = plots.evidence(model, source, options.get("class", [None])[-1])
            rows, cols = found.drops.shape
            wide = width or style.COLUMN_WIDTH
            sheets["evidence"] = Sheet(1, 1, wide, height, (wide - 0.7) * min(rows / cols, 2))
            plots.draw_evidence(sheets["evidence"].axes[0], source, found)
        channels = model.channels_ if model else []
        links = [
            (link, own.reading)
            for own in channels
            for link in own.descriptor.lineage()
            if isinstance(link, LVS)
        ]
        if links or not model:
            maps, wide = (
                plots.distance_maps(source, *(links[0] if links else [LVS()])),
                width or style.PAGE_WIDTH,
            )
            plan = plots.maps_tiling(maps, wide - 0.06, height and height - 0.1)
            sheets["distance_maps"] = Sheet(1, 1, wide, height, plan.size[1])
            plots.draw_distance_maps(sheets["distance_maps"].axes[0], source, maps, plan)
        folder = expanded(options.get("output", ["."])[-1])
        files = {
            folder / f"{image.stem}_{name}.{suffix}": content
            for name, sheet in sheets.items()
            for suffix, content in rendered(sheet.finish(), formats or ["png"]).items()
        }
    if taken := [path for path, content in files.items() if path.exists() and path.read_bytes() != content]:
        raise LvsglsError(f"{taken[0]} exists. Delete it, or name another folder as output.")
    for path, content in files.items():
        with atomic_path(path) as partial:
            partial.write_bytes(content)
        print(path)
    return 0
