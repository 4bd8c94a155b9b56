"""What Hydra's users expect either works or is refused by name."""

from pathlib import Path

import pandas as pd
import pytest
import yaml
from hydra import compose, initialize_config_dir

import lvsgls

RUN = "dataset.root=pictures dataset.min_side=null descriptor=hog encoder=mean report=false"


@pytest.fixture
def jobs(cli):
    """Each job's settings, under an experiment of this text."""

    def shown(line, text=None):
        if text is not None:
            Path("conf/experiment").mkdir(parents=True, exist_ok=True)
            Path("conf/experiment/mine.yaml").write_text(f"# @package _global_\n{text}")
            line += " experiment=mine --config-dir conf"
        outcome = cli(f"{line} --cfg job")
        assert outcome.code == 0, outcome.err
        return list(yaml.safe_load_all(outcome.out))

    return shown


@pytest.mark.parametrize(
    ("text", "line", "key", "expected"),
    [
        ("label: g${encoder.grid}", "descriptor=hog encoder.grid=3,5", "label", ["g3", "g5"]),
        ("", "descriptor=hog encoder.grid=3,5 label=g${encoder.grid}", "label", ["g3", "g5"]),
        ("", "descriptor=hog label=${price}", "label", ["${price}"]),
        ("label: ${descriptor.name}-${encoder}", "descriptor=hog,sift", "label", ["hog-gls", "sift-lsc"]),
        (
            "label: ${hydra:runtime.choices.descriptor}${hydra:job.num}",
            "descriptor=hog,sift",
            "label",
            ["hog0", "sift1"],
        ),
        ("label: ${hydra:job.override_dirname}", "seed=1,2", "label", ["seed=1", "seed=2"]),
        ("descriptor:\n  step: ${.cell}", "descriptor=hog descriptor.cell=4,6", "descriptor.step", [4, 6]),
        ("rows:\n  - {descriptor: hog, encoder.grid: '${seed}'}", "seed=2,3", "encoder.grid", [2, 3]),
        ("side: 3\nencoder.grid: ${side}", "descriptor=hog side=5,7", "encoder.grid", [5, 7]),
        ("", "descriptor=hog +side=5 encoder.grid=${side}", "encoder.grid", [5]),
        (
            "encoder.grid: ${scenes_or_objects:2,3}",
            "descriptor=hog dataset.subject=scenes,objects",
            "encoder.grid",
            [2, 3],
        ),
        ("encoder: {grid: 7}", "descriptor=hog ~encoder.grid", "encoder.grid", [4]),
        ("label: ours", "~label", "label", [""]),
        ("hydra: {sweeper: {params: {seed: '1,2'}}}", "~seed", "seed", [0]),
        ("defaults: [override /descriptor: gist]", "~descriptor", "descriptor", ["sift"]),
        ("classifier: {_target_: sklearn.svm.SVC, C: 3}", "", "classifier.C", [3.0]),
        ("", "classifier._target_=sklearn.svm.SVC,sklearn.svm.NuSVC", "classifier", ["SVC", "NuSVC"]),
        ("descriptor: {_target_: lvsgls.HOG, cell: 5}", "", "descriptor", ["hog"]),
    ],
)
def test_each_job_is_composed_before_interpolations_resolve(jobs, text, line, key, expected):
    assert [job[key] for job in jobs(line, text)] == expected


def test_a_part_file_on_the_search_path_may_nest_targets(cli):
    Path("extra/classifier").mkdir(parents=True)
    Path("extra/classifier/bagged.yaml").write_text(
        "_target_: sklearn.ensemble.BaggingClassifier\nn_estimators: 2\n"
        "estimator: {_target_: sklearn.tree.DecisionTreeClassifier, max_depth: 1}\n"
    )
    outcome = cli(
        f"{RUN} classifier=bagged save_model=true output=out", f"hydra.searchpath=[file://{Path.cwd()}/extra]"
    )
    assert outcome.code == 0, outcome.err
    assert pd.read_csv("out/results.csv").classifier.tolist() == ["bagged"]
    assert (
        lvsgls.load_model(next(Path("out/models").iterdir())).classifier_.estimator_.estimator.max_depth == 1
    )


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("hydra.run.dir=runs/${encoder.name}", "runs/mean"),
        ("hydra.run.dir=one hydra.sweep.dir=many seed=1,2", "many"),
        ("-m hydra.run.dir=one hydra.sweep.dir=many", "many"),
    ],
)
def test_hydras_folders_hold_the_results(cli, line, folder):
    assert cli(f"{RUN} {line}").code == 0
    assert [str(path.parent) for path in Path().rglob("results.csv")] == [folder]


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("--cfg hydra", "BasicLauncher"),
        ("--cfg all --resolve", "sweeper:"),
        ("--cfg job --package encoder", "# @package encoder\nname: gls"),
        ("--cfg hydra -p hydra.job.name", "lvsgls"),
        ("--info defaults", "descriptor/hog"),
        ("--info searchpath", "conf"),
        ("--info config", "normalization: block"),
        ("--help", "descriptor.cell=3  (8 for dataset.subject=objects)"),
    ],
)
def test_hydras_flags_print_and_run_nothing(cli, line, text):
    outcome = cli(f"descriptor=hog {line}")
    assert text in outcome.out, outcome.err
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("descriptor=ho", "descriptor=hog"),
        ("encoder=gls encoder.gr", "encoder.grid="),
        ("dataset.fol", "dataset.folds="),
    ],
)
def test_completion(cli, monkeypatch, typed, offered):
    monkeypatch.setenv("COMP_LINE", f"lvsgls {typed}")
    assert offered in cli("-sc query=bash").out.split()
    assert "complete -o" in cli("-sc install=bash").out


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("hydra.sweeper._target_=some.OtherSweeper", "hydra/sweeper"),
        ("hydra.sweeper.max_batch_size=2", "max_batch_size"),
        ("--config-name other", "--config-name"),
        ("descriptor@other=hog", "group@package"),
        ("~encoder.gird", "Did you mean encoder.grid?"),
        ("output=a hydra.run.dir=b", "hydra.run.dir"),
        ("encoder.displacements=axes", "encoder.displacements has no effect"),
        ("weights=auto", "weights has no effect"),
        ("ratio.images=5", "ratio.images has no effect"),
        ("descriptor=multiscale_sift encoder=fisher encoder.layers=1,2", "encoder.layers=1"),
    ],
)
def test_what_cannot_work_is_refused_by_name(cli, line, name):
    outcome = cli(f"{RUN} {line}")
    assert outcome.code == 2
    assert name in outcome.err


def test_a_key_without_effect_does_not_multiply_a_configuration(jobs):
    assert len(jobs("encoder=mean,glc,gls encoder.displacements=none,axes,paper encoder.grid=1,2,4")) == 15


def test_a_bases_setting_that_its_owner_has_too_is_named_in_full(jobs):
    (job,) = jobs(
        "descriptor=lvs descriptor.base=hog descriptor.normalization=l2 "
        "descriptor.base.normalization=cell descriptor.base.cell=5"
    )
    assert [job[f"descriptor.{key}"] for key in ("normalization", "base.normalization", "cell")] == [
        "l2",
        "cell",
        5,
    ]
    (job,) = jobs("descriptor=lvs descriptor.base=gist descriptor.size=2 descriptor.base.size=64")
    assert (job["descriptor.size"], job["descriptor.base.size"]) == (2, 64)


def test_a_sweep_runs_inside_another_hydra_application(cli):
    Path("theirs/encoder").mkdir(parents=True)
    Path("theirs/encoder/big.yaml").write_text("width: 9")
    with initialize_config_dir(str(Path("theirs").absolute()), version_base="1.3"):
        assert lvsgls.sweep(*RUN.split()).status.tolist() == ["ok"]
        assert compose(overrides=["+encoder=big"]).encoder.width == 9
