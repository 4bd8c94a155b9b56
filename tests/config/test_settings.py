from pathlib import Path

import pandas as pd
import pytest
import yaml

from lvsgls.cli.data import dataset_settings
from lvsgls.config.configs import opened
from lvsgls.config.locations import CONF
from lvsgls.config.plan import make_plan
from lvsgls.core.errors import LvsglsError
from lvsgls.core.registry import built_in
from lvsgls.pipeline.model import ImageClassifier
from lvsgls.reporting.options import PlotOptions, check_plot_options


def options(group):
    return sorted(path.stem for path in (CONF / group).glob("*.yaml")) or sorted(built_in(group))


def jobs(line, *more):
    with opened() as configs:
        return make_plan([*line.split(), *more], configs).jobs


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("descriptor=lsv", "Did you mean lvs? Choose from: arrays, "),
        ("datset=demo", "Did you mean dataset?"),
        ("encoder=gls encoder.gird=2", "Did you mean encoder.grid?"),
        ("descriptor=lvs descriptor.rule=A,D", "one of A, B, C"),
        ("descriptor=lvs descriptor.size=big", "a whole number"),
        ("descriptor=lvs descriptor.base=hog descriptor.type=B", "128"),
        ("descriptor=lvs descriptor.base=lvs", "built on others"),
        ("descriptor=hog study=ratio", "descriptor=lvs"),
        ("descriptor=sift encoder=gls", "descriptor_pca"),
        ("descriptor=custom", "descriptor.function"),
        ("descriptor=custom descriptor.function=nowhere.py:f", "no file or module"),
        ("experiment=lvs_fig7", "lvs_fig4"),
        ("trials=0", "from 1 to"),
        ("threads=1,2", "cannot be swept"),
        ("report=no", "true or false"),
        ("dataset=demo dataset.train=40", "dataset.train"),
        ("dataset=folder", "dataset.root"),
        ("channels=lvs", "give a list"),
        ("channels=[lvs,hgo]", "Did you mean hog?"),
        ("seed=range(1,99999999)", "over 10,000"),
        ("seed=(", "Cannot understand"),
        ("scene15", "key=value"),
        ("hydra/launcher=slurn", "slurm"),
        ("descriptor=hog plot.x=encoder.gird", "encoder.grid"),
        ("descriptor=hog plot.reference=encodr=mean", "Did you mean encoder?"),
        ("descriptor=hog encoder=mean,gls plot.reference=encoder=maen", "Did you mean mean?"),
        ("descriptor=hog encoder=mean,gls plot.reference=encoder", "SETTING=VALUE"),
        ("descriptor=hog plot.metric=acuracy", "Did you mean accuracy?"),
        ("descriptor=hog plot.metric=ratio", "Unknown plot.metric"),
        ("descriptor=hog plot.x=encoder plot.hue=encoder", "both name encoder"),
        ("descriptor=hog plot.x=seed plot.average=seed", "both name seed"),
        ("descriptor=hog seed=range(5,1)", "no values"),
        ("encoder=glob(x*)", "no values"),
        ("experiment=lvs_fig5 dataset.root=101_ObjectCategories", "add dataset=caltech101"),
        ("predcit model pictures", "Did you mean predict?"),
        ("pictures descriptor=hog", "dataset.root=pictures"),
        ("descriptor=hog, lbp", "no spaces"),
        ("--descriptor hog", "KEY=VALUE"),
        ("predict", "MODEL"),
        ("report nowhere", "nowhere"),
        ("cache empty", "clear"),
        ("cache clear --dry-run", "are for runs"),
        ("dataset.root=", "needs dataset.root"),
        ("channels=[lvs,sift] descriptor=hog", "no effect"),
        ("dataset.root=pictures descriptor=hog output=pictures", "holds images"),
        ("dataset.root=pictures descriptor=hog output=pictures/a", "holds images"),
    ],
)
def test_mistakes_are_explained_before_anything_runs(cli, line, message):
    outcome = cli(line)
    assert outcome.code == 2
    assert message in outcome.err
    assert not Path("outputs").exists()


@pytest.mark.parametrize("name", ["Fotos März (2), neu", "2024", "a=b #1", "it's ${HOME}", "~/photos", "[x]"])
def test_paths_work_as_typed(cli, monkeypatch, tmp_path, name):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("pictures").rename(Path(name).expanduser())
    outcome = cli("-m descriptor=hog encoder=mean report=false", f"dataset.root={name}", f"output={name} out")
    assert outcome.code == 0, outcome.err
    assert pd.read_csv(Path(f"{name} out/results.csv").expanduser())["dataset.root"][0] == str(
        Path(name).expanduser().absolute()
    )


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("dataset=scene15", ("sift", "lsc", "svm")),
        ("descriptor=lvs", ("lvs", "lsc", "svm")),
        ("descriptor=hog", ("hog", "gls", "lda")),
        ("descriptor=gist", ("gist", "mean", "lda")),
        ("encoder=fisher", ("sift", "fisher", "svm")),
        ("classifier=plda", ("hog", "gls", "plda")),
        ("channels=[lvs,hog:glc]", ("lvs+hog", "lsc+glc", "svm")),
    ],
)
def test_unnamed_parts_follow_from_the_named(line, expected):
    (job,) = jobs(line)
    assert tuple(job.settings()[key] for key in ("descriptor", "encoder", "classifier")) == expected


def test_defaults_follow_the_data_set():
    scenes, objects = (job.settings() for job in jobs("dataset=scene15,caltech101 descriptor=lvs"))
    assert [(s["descriptor.step"], s["encoder.words"]) for s in (scenes, objects)] == [(8, 1024), (6, 2048)]


def test_a_key_reaches_only_the_parts_that_have_it():
    assert len(jobs("descriptor=sift,lvs descriptor.size=2,3")) == 3
    (job,) = jobs("channels=[lvs,sift] encoder.words=64 channels.1.encoder.words=32")
    assert [encoder.settings["words"] for _, encoder in job.channels] == [64, 32]


def test_the_papers_figures_stand_only_beside_the_papers_settings():
    assert [job.paper["accuracy"] for job in jobs("experiment=lvs_table1 dataset=scene15 trials=1")] == [
        74.5,
        78.6,
    ]
    assert len(selected := jobs("experiment=gls_table1 descriptor=hog encoder.grid=6")) == 6
    assert all(job.paper for job in selected)
    for change in ("dataset=demo", "dataset.train=5", "encoder.words=64"):
        assert not any(job.paper for job in jobs(f"experiment=lvs_table1 {change}"))


def own_experiment(cli, text, line=""):
    Path("experiment").mkdir()
    Path("experiment/mine.yaml").write_text(text, "latin-1")
    return cli(f"experiment=mine --cfg job --config-dir . {line}")


@pytest.mark.parametrize(
    ("text", "line", "expected"),
    [
        ("dataset: scene15\ndescriptor: hog", "", {"dataset": "scene15", "dataset.train": 100}),
        ("dataset: {name: folder, root: pictures}", "", {"dataset": "folder", "dataset.train": None}),
        (  # these are also the demo's values
            "dataset: {subject: scenes, train: 0.5}",
            "dataset.root=pictures",
            {"dataset.subject": "scenes", "dataset.train": 0.5},
        ),
        (
            "defaults: [override /dataset: scene15, override /encoder: glc]\nencoder: {grid: 4}",
            "dataset=caltech101",
            {"dataset.train": 30, "encoder": "glc", "encoder.grid": 4},
        ),
        ("rows:\nencoder.words: 64", "descriptor=hog", {"encoder": "gls"}),
    ],
)
def test_what_an_experiment_states_holds(cli, text, line, expected):
    outcome = own_experiment(cli, f"# @package _global_\n{text}", line)
    assert outcome.code == 0, outcome.err
    assert yaml.safe_load(outcome.out).items() >= expected.items()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trials: 2", "@package _global_"),
        ("# @package _global_\nlabel: März", "not UTF-8"),
        ("# @package _global_\ntrails: 2", "Did you mean trials?"),
        ("# @package _global_\nrows: [{encoder.gird: 3}]", "Did you mean encoder.grid?"),
        ("# @package _global_\nplot: {metric: acuracy}", "Did you mean accuracy?"),
        ("# @package _global_\nrows: [hog, lvs]", "each item is a dict"),
        ("# @package _global_\nrows: [{paper: 80}]", "paper=80"),
        ("# @package _global_\nrows: [{paper: {demo: 80}}]", "paper.demo=80"),
        ("# @package _global_\nvariants: [{save_model: all}]", "outside variants"),
    ],
)
def test_mistakes_in_an_experiment_are_explained_whatever_is_typed(cli, text, message):
    outcome = own_experiment(cli, text, "descriptor=hog")
    assert outcome.code == 2
    assert message in outcome.err


def test_a_users_own_hydra_experiment_runs(cli):
    Path("my conf/experiment").mkdir(parents=True)
    Path("my conf/experiment/mine.yaml").write_text(
        "# @package _global_\ndefaults:\n  - override /descriptor: hog\n  - override /encoder: glc\n"
        "encoder: {pca: 7}\nhydra:\n  sweeper:\n    params:\n      encoder.grid: range(1,3)\n"
    )
    outcome = cli("experiment=mine --cfg job --config-dir", "my conf")
    found = [(s["encoder"], s["encoder.pca"], s["encoder.grid"]) for s in yaml.safe_load_all(outcome.out)]
    assert found == [("glc", 7, 1), ("glc", 7, 2)]


def test_a_users_own_part_may_build_on_ours(cli):
    Path("encoder").mkdir()
    Path("encoder/mine.yaml").write_text("defaults: [lsc, _self_]\nsamples: 999\n")
    Path("encoder/nameless.yaml").write_text("samples: 999\n")
    line = "dataset=caltech101 descriptor=hog --cfg job --config-dir ."
    mine, ours = (yaml.safe_load(cli(f"encoder={name} {line}").out) for name in ("mine", "lsc"))
    assert mine == ours | {"encoder.samples": 999}
    assert "needs a name" in cli(f"encoder=nameless {line}").err


@pytest.mark.parametrize(
    ("group", "name"), [(g, n) for g in ("descriptor", "encoder", "classifier") for n in options(g)]
)
def test_python_and_the_command_line_have_the_same_defaults(group, name):
    (job,) = jobs(f"dataset=scene15 {group}={name}" + " descriptor=hog" * (group != "descriptor"))
    built = job.named_parts()[group].build()
    if "layers" in built.get_params():  # which follows from the descriptor
        built.set_params(layers=None)
    assert repr(built) == repr(type(built)())


@pytest.mark.parametrize("descriptor", sorted(set(options("descriptor")) - {"custom", "arrays", "network"}))
def test_any_descriptor_works_with_any_encoder_and_classifier(sweep, descriptor):
    shortened = "encoder.descriptor_pca=4 encoder.words=6 encoder.grid=2 encoder.samples=600"
    results = sweep(f"descriptor={descriptor} encoder=glob(*) classifier=glob(*) {shortened}")
    assert len(results) == len(options("encoder")) * len(options("classifier"))
    assert results.accuracy.notna().all()


@pytest.mark.parametrize("name", sorted(set(options("experiment")) - {"pretrained", "networks"}))
def test_every_experiment_runs_small_on_the_demo(cli, name):
    small = "dataset=demo dataset.per_class=4 dataset.train=3 dataset.max_side=64 trials=1 report=false output=out"
    if any("words" in encoder.settings for job in jobs(f"experiment={name}") for _, encoder in job.channels):
        small += " encoder.words=8 encoder.samples=500"
    outcome = cli(f"experiment={name} {small}")
    assert outcome.code == 0, outcome.err
    assert "synthetic" in outcome.out
    assert (pd.read_csv("out/results.csv").status == "ok").all()


def plot(line):
    with opened() as configs:
        plan = make_plan(line.split(), configs)
        return check_plot_options(plan.plot, [job.settings() for job in plan.jobs], plan.typed_plot_keys)


def test_an_experiments_plot_options_give_way_to_what_is_typed():
    usual = plot("experiment=gls_table1")
    assert (usual.x, usual.hue, usual.reference) == ("encoder.grid", "encoder", "encoder=mean")
    moved = plot("experiment=gls_table1 plot.x=encoder plot.average=descriptor encoder=gls")
    assert (moved.x, moved.hue, moved.panel, moved.reference) == ("encoder", None, None, None)


def test_an_empty_plot_option_is_passed_on_to_clear_the_kept_one():
    cleared = plot("descriptor=hog plot.x= plot.hue= plot.metric= plot.reference= plot.average=")
    assert (cleared.x, cleared.hue, cleared.metric, cleared.reference, cleared.average) == ("",) * 5


def test_plot_options_may_name_any_outcome_and_setting_of_the_result_folder(sweep):
    sweep("descriptor=hog encoder=mean")
    results = sweep("study=ratio descriptor.step=4 ratio.images=3 ratio.queries=5")
    outcomes = results.loc[:, "status":].select_dtypes("number").dropna(axis=1, how="all")
    rows = [{"study": "accuracy"}, {"study": "ratio"}]
    for name in outcomes.columns.difference(outcomes.filter(regex=r"^version\.").columns):
        assert check_plot_options(PlotOptions(metric=name), rows).metric == name
    reference = "encoder=mean,mirror=false,dataset.test=null"
    assert len(sweep(f"descriptor=hog encoder=gls plot.metric=ratio_apart plot.reference={reference}")) == 3


def test_a_folder_is_resized_as_in_python():
    (job,), model = jobs("dataset.root=photos descriptor=hog"), ImageClassifier()
    assert (job.dataset.min_side, job.dataset.max_side) == (model.min_side, model.max_side)


@pytest.mark.parametrize(
    "word",
    [
        *("dataset.label=2", "dataset.label='2'", "dataset.label='size, mm'", "dataset.group=null"),
        *("dataset.pattern={label}_*.png", "dataset.table=a.csv,b.csv", "dataset.train=0.5"),
        *("dataset.folds=groups", "dataset.subject='scenes'", "dataset.find_copies=false"),
    ],
)
def test_the_data_command_reads_a_setting_as_a_run_does(word, tmp_path):
    (job,) = jobs("descriptor=hog", f"dataset.root={tmp_path}", word)
    assert dataset_settings([str(tmp_path), word]) == job.dataset


def test_the_data_command_refuses_a_list_of_columns():
    with pytest.raises(LvsglsError, match="takes one value"):
        dataset_settings(["photos", "dataset.label=a,b"])


def test_a_root_replaces_an_experiments_data_set(cli):
    assert "dataset: folder" in cli("experiment=lvs_fig5 dataset.root=pictures --cfg job").out
