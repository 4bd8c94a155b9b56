import json
from dataclasses import fields

import pandas as pd
import pytest

from lvsgls.core import registry
from lvsgls.core.errors import LvsglsError
from lvsgls.core.settings import about
from lvsgls.reporting.latex import escaped
from lvsgls.reporting.names import ReadableNames
from lvsgls.reporting.options import PlotOptions, check_plot_options, parsed
from lvsgls.reporting.titles import part_class


def described(row, *others, keys=None, **options):
    results = pd.DataFrame([row, *others]).assign(trial=0, status="ok")
    return ReadableNames(results, **options).describe(row, keys or row)


@pytest.mark.parametrize("kind", registry.KINDS)
def test_every_part_and_setting_declares_a_title(kind):
    for cls in (part_class(kind, name) for name in registry.built_in(kind)):
        assert cls.title
        assert [one.name for one in fields(cls) if not any(about(cls, one.name)[::3])] == [], cls


@pytest.mark.parametrize(
    ("row", "text"),
    [
        ({"descriptor": "sift_cell", "encoder": "gls", "encoder.grid": 4}, "SIFT⁻ + GLS, grid size 4"),
        ({"descriptor": "lvs", "descriptor.size": 3}, "LVS, region size S = 3"),
        (
            {"descriptor": "lvs", "descriptor.base": "hog", "descriptor.cell": 8},
            "LVS, base descriptor: HOG, cell size 8",
        ),
        (
            {"encoder": "gls", "encoder.maps": 4, "encoder.center": False},
            "GLS, 4 weight maps, no centred products",
        ),
        ({"encoder": "gls", "encoder.grid": "choice(2,4)"}, "GLS, grid size: best of 2, 4"),
        ({"encoder": "lsc", "encoder.pyramid": "[1,[3,1]]"}, "LSC, spatial pyramid: 1, (3, 1)"),
        (
            {
                "descriptor": "custom",
                "descriptor.function": "/a/b.py:rings",
                "descriptor.arguments": '{"radius":1}',
            },
            "rings, radius 1",
        ),
        (
            {"classifier": "Trees", "classifier._target_": "gone.py:Trees", "classifier.n_trees": 20},
            "Trees, 20 trees",
        ),
        ({"dataset": "folder", "dataset.root": "/home/me/wafers/images"}, "wafers"),
        ({"dataset": "folder", "dataset.root": r"C:\data\cells\labels.csv"}, "cells"),
    ],
)
def test_configurations_read_as_words(row, text):
    assert described(row) == text


def test_what_would_share_a_name_is_told_apart():
    one, other = ({"dataset": "folder", "dataset.root": f"/data/{year}/cells"} for year in (2020, 2021))
    assert described(one, other) == "2020/cells"
    one, other = (
        {"descriptor": "gist", "descriptor.grid": n, "encoder": "gls", "encoder.grid": n} for n in (2, 4)
    )
    assert described(one, other) == "Gist + GLS, descriptor grid size 2, encoder grid size 2"


def test_titles_that_a_users_part_declared_come_from_its_record():
    row = {"descriptor": "ridges", "descriptor._target_": "gone.py:Ridges", "descriptor.gap": 2}
    titles = json.dumps({"descriptor=ridges": "Ridge maps", "descriptor.gap": "Gap g"})
    assert described(row | {"data.titles": titles}, keys=row) == "Ridge maps, gap g = 2"


def test_names_come_from_text_a_file_or_a_dictionary(tmp_path):
    (tmp_path / "names.yaml").write_text("encoder:\n  gls: 提案, v2\nencoder.grid: no\n", "utf-8-sig")
    expected = {"encoder=gls": "提案, v2", "encoder.grid": "no"}
    for given in (tmp_path / "names.yaml", '{encoder=gls: "提案, v2", encoder.grid: no}', expected):
        assert parsed("names", given) == expected
    assert described({"encoder": "gls", "encoder.grid": 2}, names=expected) == "提案, v2, no 2"


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *[("width", text) for text in ("wide", 0, "1e9", "nan", "3,3")],
        *[("ylim", "60"), ("ylim", "5,5"), ("digits", -1), ("formats", "gif"), ("style", "nice")],
        *[("names", "{gls:Ours}"), ("names", "gone.yaml"), ("columns", "speed"), ("across", "encodr")],
    ],
)
def test_a_wrong_option_is_named(option, value):
    with pytest.raises(LvsglsError, match=f"plot.{option}"):
        check_plot_options(PlotOptions(**{option: value}), [{"study": "accuracy", "encoder": "gls"}])


def test_symbols_become_plain_latex():
    assert (
        escaped("SIFT⁻ ℓ₁.₅ χ² Δ ≥")
        == r"SIFT$^{\mathrm{-}}$ $\ell$$_{\mathrm{1.5}}$ $\chi$$^{\mathrm{2}}$ $\Delta$ $\ge$"
    )
