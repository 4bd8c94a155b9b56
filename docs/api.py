"""Writes the API reference, build/api/lvsgls.html, from the docstrings of the public names."""

import warnings
from inspect import Parameter
from pathlib import Path

import pdoc

import lvsgls

BASES = ("Classifier", "Descriptor", "Encoder")  # users subclass these, so all their methods are shown
METHODS = (
    *("fit", "partial_fit", "transform", "predict", "predict_proba", "score", "features", "chosen", "save"),
    *("class_scores", "raw_scores", "log_likelihoods"),
)


def drop_types(function: pdoc.doc.Function) -> None:
    """The docstrings give each type in words, and the annotations' expanded aliases would bury them."""
    parameters = [each.replace(annotation=Parameter.empty) for each in function.signature.parameters.values()]
    function.signature = function.signature.replace(parameters=parameters, return_annotation=Parameter.empty)


def is_shown(owner: str, member: pdoc.doc.Doc) -> bool:
    if not isinstance(member, pdoc.doc.Function):
        return False
    is_ours = member.taken_from[0].startswith("lvsgls")
    return member.name in ("__init__", *METHODS) or (owner in BASES and is_ours and bool(member.docstring))


def main() -> None:
    warnings.filterwarnings("error", module="pdoc")  # pdoc only warns of a name that it cannot import
    pdoc.render.configure(docformat="numpy", show_source=False, search=False)
    vars(lvsgls).update({name: getattr(lvsgls, name) for name in lvsgls.__all__})  # pdoc misses lazy names
    module = pdoc.doc.Module(lvsgls)
    for name in lvsgls.__all__:
        entry = module.members[name]
        if not entry.docstring:
            raise SystemExit(f"lvsgls.{name} has no docstring.")
        if isinstance(entry, pdoc.doc.Class):
            entry.members = {key: each for key, each in entry.members.items() if is_shown(name, each)}
            entry.own_members = list(entry.members.values())
        for each in getattr(entry, "own_members", [entry]):
            drop_types(each)
    page = Path(__file__).parents[1] / "build" / "api" / "lvsgls.html"
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(pdoc.render.html_module(module, {"lvsgls": module}), "utf-8")
    print(page)


if __name__ == "__main__":
    main()
