"""Through the real configuration: a typed setting reaches its part and changes the result, or is refused."""

from contextlib import chdir
from dataclasses import fields
from functools import cache
from tempfile import mkdtemp

import pandas as pd
import pytest
import yaml
from PIL import Image

import lvsgls
from lvsgls.config.locations import CONF
from lvsgls.data.settings import DatasetSettings
from lvsgls.sweeps.api import planned
from tests.pictures import write_folder
from tests.setting_values import built_in, is_part, offered, other_values

KINDS = ("descriptor", "encoder", "classifier")
PLAIN = [cls for cls in built_in("descriptor") if not any(map(is_part, offered(cls).values()))]


def built(kind, overrides):
    """The part that a job would run, or None if the overrides are refused."""
    try:
        with planned([], overrides, verbose=False) as sweep:
            [job] = sweep.plan.jobs
            part = job.named_parts()[kind].build()
            part.check()
            return part
    except lvsgls.LvsglsError:
        return None


def places():
    """Each part with its kind, the keywords that name it, and the path to it inside the outermost part."""
    for kind in KINDS:
        for cls in built_in(kind):
            yield pytest.param(kind, cls, {kind: cls.name}, "", id=cls.name)
    for holder, place in (("lvs", "base"), ("paired", "second")):
        for cls in PLAIN:
            naming = {"descriptor": holder, f"descriptor__{place}": cls.name}
            yield pytest.param("descriptor", cls, naming, f"{place}__", id=f"{holder}.{cls.name}")


@pytest.mark.parametrize(("kind", "cls", "naming", "path"), list(places()))
def test_a_typed_setting_reaches_its_part(kind, cls, naming, path):
    """test_settings_have_effect shows that the part then heeds it."""
    usual = built(kind, naming).get_params()
    idle = cls(**{name: usual[path + name] for name in offered(cls)}).idle_settings()
    typed = {}
    for name, hint in offered(cls).items():
        for value in [] if is_part(hint) or name in idle else other_values(cls, name, usual[path + name]):
            trial = cls(**{key: usual[path + key] for key in offered(cls)} | typed | {name: value})
            if value is not None and is_valid(trial) and not {*typed, name} & {*trial.idle_settings()}:
                typed[name] = value
                break
    part = built(kind, naming | {f"{kind}__{path}{name}": value for name, value in typed.items()})
    assert part is not None, typed
    for name, value in typed.items():
        reached = part.get_params()[path + name]
        assert (tuple(reached) if isinstance(reached, list) else reached) == value, name
    for name in idle:
        value = next(v for v in other_values(cls, name, usual[path + name]) if v is not None)
        assert built(kind, naming | {f"{kind}__{path}{name}": value}) is None, name


def is_valid(part):
    try:
        part.check()
    except lvsgls.LvsglsError:
        return False
    return True


DEMO = "dataset.per_class=4"
FOLDER = "dataset.root=a"
TABLE = "dataset.root=tables/plain.csv dataset.group=none"
# For each setting: overrides under which it matters, then one that sets it.
CHANGES = {
    "dataset.root": (FOLDER, "dataset.root=b"),
    "dataset.train": (FOLDER, "dataset.train=3"),
    "dataset.test": (FOLDER, "dataset.test=1"),
    "dataset.per_class": (DEMO, "dataset.per_class=5"),
    "dataset.subject": (FOLDER, "dataset.subject=scenes"),
    "dataset.max_side": (FOLDER, "dataset.max_side=30"),
    "dataset.min_side": (FOLDER, "dataset.min_side=130"),
    "dataset.folds": (FOLDER, "dataset.folds=2"),
    "dataset.pattern": ("dataset.root=copies dataset.find_copies=false", "dataset.pattern={label}/*.png"),
    "dataset.exclude": (FOLDER, "dataset.exclude=*3.png"),
    "dataset.table": (FOLDER, "dataset.table=../tables/inside.csv"),
    "dataset.path": (TABLE, "dataset.path=twin"),
    "dataset.label": (TABLE, "dataset.label=parity"),
    "dataset.group": (f"{TABLE} dataset.split=none", "dataset.group=duo"),
    "dataset.split": (f"{TABLE} dataset.split=none", "dataset.split=use"),
    "dataset.fold": (f"{TABLE} dataset.split=none", "dataset.fold=parity"),
    "dataset.test_root": (FOLDER, "dataset.test_root=b"),
    "dataset.fill_down": ("dataset.root=tables/merged.csv", "dataset.fill_down=true"),
    "dataset.match_case": ("dataset.root=tables/cases.csv", "dataset.match_case=true"),
    "dataset.skip_missing": ("dataset.root=tables/missing.csv", "dataset.skip_missing=true"),
    "dataset.find_copies": ("dataset.root=copies", "dataset.find_copies=false"),
    "trials": (FOLDER, "trials=2"),
    "seed": (FOLDER, "seed=1"),
    "channels": (FOLDER, "channels=[hog:gls,sift_cell:gls]"),
    "weights": (f"{FOLDER} channels=[hog:gls,sift_cell:gls]", "weights=[1,3]"),
    "mirror": (FOLDER, "mirror=true"),
    "select": (f"{FOLDER} encoder.power=0.5,1", "select=encoder.power"),
}
# They choose where and how a sweep runs, what it is called, or which other settings there are.
NOT_OF_THE_RESULT = {
    *("threads", "output", "report", "dry_run", "save_model", "cache", "plot", "hydra", "defaults"),
    *("label", "study", "rows", "variants", "dataset.name"),
}
# They say what to do about a flaw that a folder may or may not have, so one sweep can cover both kinds.
DEPEND_ON_THE_FILES = (
    "dataset.match_case",
    "dataset.find_copies",
    "dataset.fill_down",
    "dataset.skip_missing",
)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("settings")
    for name in ("a", "copies"):
        write_folder(root / name)
    for path in sorted((root / "a").glob("*/*.png")):
        (root / "b" / path.parent.name).mkdir(parents=True, exist_ok=True)
        Image.open(path).crop((0, 0, 26, 26)).rotate(7).save(root / "b" / path.parent.name / path.name)
        Image.open(path).save(root / "copies" / path.parent.name / f"{path.stem}.jpg", quality=95)
    inside = pd.DataFrame(
        [(f"{'abc'[n // 8]}/{n}.png", "abc"[n // 8]) for n in range(24)], columns=["path", "label"]
    )
    short = inside.assign(path="../a/" + inside.path)
    tables = {
        "inside": inside[2:],
        "plain": short.assign(
            twin="../b/" + inside.path,
            parity=["even", "odd"] * 12,
            duo=inside.index // 2,
            use=["train", "train", "train", "test"] * 6,
        ),
        "merged": short.assign(label=short.label.where(short.index % 8 == 0)),
        "cases": short.assign(label=short.label.replace("b", "A")),
        "missing": short.replace("../a/a/0.png", "../a/a/gone.png"),
    }
    (root / "tables").mkdir()
    for name, table in tables.items():
        table.to_csv(root / "tables" / f"{name}.csv", index=False)
    return root


@pytest.fixture(scope="module")
def predictions(data):
    """The predictions of a sweep, with no setting among their columns, or the message that refuses it."""

    @cache
    def run(text):
        typed = dict(
            each.split("=", 1) for each in f"encoder=gls encoder.grid=1 encoder.pca=4 {text}".split()
        )
        try:
            results = lvsgls.sweep(
                *map("=".join, typed.items()), output=mkdtemp(dir=data), report=False, threads=1
            )
        except lvsgls.LvsglsError as error:
            return str(error)
        return lvsgls.load_predictions(results).filter(regex=r"^(image|truth|score\..*)$")

    with chdir(data):
        yield run


def test_every_data_set_and_general_setting_is_walked():
    general = yaml.safe_load((CONF / "config.yaml").read_text())
    settings = {*general, *(f"dataset.{field.name}" for field in fields(DatasetSettings))}
    assert settings - NOT_OF_THE_RESULT == CHANGES.keys()


def differ(before, after):
    return isinstance(before, str) or not before.equals(after)


@pytest.mark.parametrize("key", CHANGES)
def test_a_data_set_or_general_setting_changes_the_predictions(predictions, key):
    context, change = CHANGES[key]
    after = predictions(f"{context} {change}")
    assert not isinstance(after, str), after
    assert differ(predictions(context), after)


@pytest.mark.parametrize("context", [DEMO, FOLDER])
def test_where_a_setting_cannot_matter_it_is_refused(predictions, context):
    """The demo has no files, and class folders have no table."""
    ignored = []
    for key, (usual, change) in CHANGES.items():
        if usual != context and key not in (
            "dataset.root",
            "dataset.subject",
            "dataset.pattern",
            "select",
            *DEPEND_ON_THE_FILES,
        ):
            after = predictions(f"{context} {change}")
            if not isinstance(after, str) and not differ(predictions(context), after):
                ignored.append(key)
    assert not ignored
