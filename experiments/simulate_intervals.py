"""How often the reports' 95% intervals hold the truth, and how wide they are. Gives docs/statistics.md's tables.

    python -m experiments.simulate_intervals           # the tables, on seeds 0 and up
    python -m experiments.simulate_intervals --tune    # the constants of the method, on seeds kept for tuning

Each scenario draws many fresh pools of images, and runs two linear discriminants on each under one protocol. The
truth is the mean result over the pools, and the ideal interval reaches 1.96 of their standard deviations. The
scenarios on real features need 15 Scenes; `--skip-real` leaves them out.
"""

import argparse
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from lvsgls.core.arrays import Array
from lvsgls.reporting import intervals
from lvsgls.reporting.intervals import Evidence, difference_interval, evidence_of, score_interval
from lvsgls.studies.metrics import Metric, metric_named

TRIALS = (1, 2, 5)
TUNING_SEED = 100_000
LEAST_COVERAGE, MOST_WIDTH = 91, 1.3

Random = np.random.Generator
Pair = tuple[list[Evidence], list[Evidence]]  # the trials of two methods on one pool


@dataclass(frozen=True)
class Pool:
    """Images as two methods describe them."""

    views: tuple[Array, Array]
    labels: Array
    units: Array


Source = Callable[[Random], Pool]
Protocol = Callable[[Pool, Random], Iterator[tuple[Array, Array]]]  # a trial's folds, as masks of each side


def gaussian(sizes: list[int], spread: float = 0.4, group: int = 1, sites: int = 0) -> Source:
    """Gaussian classes in 30 dimensions. The methods see 20 each, and share 10.

    The images of a `group` have a class and half their variance in common. `sites` cut across the classes.
    """
    means = spread * np.random.default_rng(len(sizes)).normal(size=(len(sizes), 30))
    labels = np.repeat(np.arange(len(sizes)), sizes)
    units = np.arange(len(labels)) % sites if sites else np.arange(len(labels)) // group
    common = 0.2 if sites else 0.5 * (group > 1)

    def draw(random: Random) -> Pool:
        own, shared = random.normal(size=(2, len(labels), 30))
        features = means[labels] + np.sqrt(1 - common) * own + np.sqrt(common) * shared[units]
        return Pool((features[:, :20], features[:, 10:]), labels, units)

    return draw


@cache
def scene_features() -> tuple[Array, Array, Array]:
    """All of 15 Scenes as HOG's means in 4 x 4 regions and as its GLS, each on 100 principal components; its labels."""
    import lvsgls
    from lvsgls.data.dataset import DatasetSettings, load_dataset
    from lvsgls.data.splits import distinct_images

    dataset = load_dataset(DatasetSettings("scene15"))
    rows = distinct_images(dataset)
    arrays = (lvsgls.hog(dataset.sources[row].load(300)) for row in rows)
    vectors = [
        (lvsgls.region_features(array, 4, "none")[:, :9].ravel(), lvsgls.region_features(array, 1).ravel())
        for array in arrays
    ]
    views = []
    for view in map(np.array, zip(*vectors, strict=True)):
        view = (view - view.mean(axis=0)) / (view.std(axis=0) + 1e-9)
        axes = np.linalg.eigh(view.T @ view)[1][:, -100:]
        views.append((view @ axes).astype(float))
    return views[0], views[1], dataset.labels[rows]


def scenes(per_class: int) -> Source:
    def draw(random: Random) -> Pool:
        first, second, labels = scene_features()
        rows = np.concatenate(
            [random.permutation(np.flatnonzero(labels == c))[:per_class] for c in range(15)]
        )
        return Pool((first[rows], second[rows]), labels[rows], np.arange(len(rows)))

    return draw


def _places(pool: Pool, lots: Array) -> Array:
    """Each image's place within its class, from 0 to 1, when whole units are ordered by their lots."""
    order = np.lexsort((lots[pool.units], pool.labels))
    sizes, places = np.bincount(pool.labels), np.empty(len(order))
    places[order] = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes) + 0.5
    return places / sizes[pool.labels]


def at_random(train: float) -> Protocol:
    def folds(pool: Pool, random: Random) -> Iterator[tuple[Array, Array]]:
        trains = _places(pool, random.random(len(pool.units))) < train
        yield trains, ~trains

    return folds


def given(train: float, subsample: float = 1) -> Protocol:
    def folds(pool: Pool, random: Random) -> Iterator[tuple[Array, Array]]:
        tests = _places(pool, np.arange(len(pool.units))) > train
        yield _places(pool, random.random(len(tests)) + tests) < train * subsample, tests

    return folds


def five_folds(pool: Pool, random: Random) -> Iterator[tuple[Array, Array]]:
    fold = (5 * _places(pool, random.random(len(pool.units)))).astype(int)
    yield from ((fold != number, fold == number) for number in range(5))


def group_folds(pool: Pool, random: Random) -> Iterator[tuple[Array, Array]]:
    yield from ((pool.units != unit, pool.units == unit) for unit in np.unique(pool.units))


def _discriminant(features: Array, labels: Array, train: Array, test: Array) -> Array:
    """The test images' log odds under LDA with a shrunk covariance."""
    members = np.eye(labels.max() + 1)[labels[train]]
    means = members.T @ features[train] / members.sum(axis=0)[:, None]
    residuals = features[train] - means[labels[train]]
    covariance = residuals.T @ residuals / len(residuals)
    covariance += 0.3 * np.trace(covariance) / len(covariance) * np.eye(len(covariance))
    weights = np.linalg.solve(covariance, means.T)
    scores = features[test] @ weights - (means.T * weights).sum(axis=0) / 2
    return scores - scores.max(axis=1, keepdims=True)


def cohens_kappa(truth: Array, predicted: Array) -> float:
    """A user's metric, which gets its intervals from the jackknife."""
    chance = sum(np.mean(truth == name) * np.mean(predicted == name) for name in np.unique(truth))
    return (np.mean(truth == predicted) - chance) / (1 - chance)


@dataclass(frozen=True)
class Scenario:
    name: str
    source: Source
    protocol: Protocol
    metric: Metric = metric_named("accuracy")  # noqa: RUF009

    def run(self, random: Random) -> Pair:
        pool, pair = self.source(random), ([], [])
        trials = [list(self.protocol(pool, random)) for _ in range(max(TRIALS))]
        tests = [np.concatenate([np.flatnonzero(test) for _, test in folds]) for folds in trials]
        is_fixed = len(trials[0]) == 1 and np.array_equal(tests[0], tests[1])
        size = len(pool.labels) - len(tests[0]) * is_fixed
        if np.array_equal(trials[0], trials[1]):  # a deterministic trial counts once
            trials = trials[:1]
        for folds, rows in zip(trials, tests, strict=False):
            trained = np.mean([train.sum() for train, _ in folds])
            for view, side in zip(pool.views, pair, strict=True):
                odds = np.concatenate([_discriminant(view, pool.labels, *fold) for fold in folds])
                arrays = {"truth": pool.labels[rows], "predicted": odds.argmax(axis=1), "log_odds": odds}
                arrays["classes"] = np.arange(odds.shape[1])
                side.append(
                    evidence_of(
                        self.metric, arrays, pool.units[rows].astype(np.uint64), trained, size, len(folds) > 1
                    )
                )
        return pair


@dataclass(frozen=True)
class RatioScenario:
    """Skewed ratios of 500 queries in 100 of 300 images. The queries of an image are alike."""

    name: str
    metric: Metric

    def run(self, random: Random) -> Pair:
        of_images, pair = 0.4 * random.normal(size=(3, 300)), ([], [])
        for _ in range(max(TRIALS)):
            images = random.choice(random.permutation(300)[:100], 500)
            both, *own = of_images[:, images] + 0.5 * random.normal(size=(3, 500))
            for logarithm, side, scale in zip(own, pair, (0.1, 0.12), strict=True):
                arrays = {"ratio": 1 + scale * np.exp(both + logarithm)}
                side.append(evidence_of(self.metric, arrays, images.astype(np.uint64)))
        return pair


_SMALL, _GROUPED = gaussian([60] * 4), gaussian([80] * 4, group=4)
SCENARIOS: list[Scenario | RatioScenario] = [
    Scenario("Random: 15 x 300, 100 train", gaussian([300] * 15, 0.6), at_random(1 / 3)),
    Scenario("Random: 50 x 60, 30 train", gaussian([60] * 50, 0.7), at_random(1 / 2)),
    Scenario("Random: 4 x 60, 42 train", _SMALL, at_random(0.7)),
    Scenario("Random: 4 x 60, 10 train", _SMALL, at_random(1 / 6)),
    Scenario("Random: 4 x 100, 2 train", gaussian([100] * 4, 0.6), at_random(0.02)),
    Scenario("Random: 4 x 60, 42 train, nearly no errors", gaussian([60] * 4, 0.9), at_random(0.7)),
    Scenario("Random: 200 against 20, 70% train", gaussian([200, 20], 0.3), at_random(0.7)),
    Scenario("Random: 4 x 20 groups of 4, 70% train", _GROUPED, at_random(0.7)),
    Scenario("Given: 4 x 40, 32 train", gaussian([40] * 4), given(0.8)),
    Scenario("Given: 4 x 150, 100 train", gaussian([150] * 4), given(2 / 3)),
    Scenario("Given: the same, 90 of 100 drawn", gaussian([150] * 4), given(2 / 3, 0.9)),
    Scenario("Given: the same, 20 of 100 drawn", gaussian([150] * 4), given(2 / 3, 0.2)),
    Scenario("5 folds: 4 x 60", _SMALL, five_folds),
    Scenario("5 folds: 2 x 30, random labels", gaussian([30] * 2, 0), five_folds),
    Scenario("5 folds: 2 x 40, near chance", gaussian([40] * 2, 0.15), five_folds),
    Scenario("5 folds: 4 x 20 groups of 4", _GROUPED, five_folds),
    Scenario("One group out: 4 x 60 from 10 sites", gaussian([60] * 4, sites=10), group_folds),
    Scenario(
        "Macro F1: random, 120, 60 and 30", gaussian([120, 60, 30]), at_random(0.5), metric_named("macro_f1")
    ),
    Scenario(
        "Macro F1: 5 folds, 200 against 20", gaussian([200, 20], 0.3), five_folds, metric_named("macro_f1")
    ),
    Scenario("AUC: 5 folds, 4 x 60", _SMALL, five_folds, metric_named("auc")),
    Scenario("Average precision: random, 4 x 60", _SMALL, at_random(0.5), metric_named("average_precision")),
    Scenario("A user's function: random, 4 x 60", _SMALL, at_random(0.5), metric_named(cohens_kappa)),
    RatioScenario("Distance ratio", metric_named("ratio")),
    RatioScenario("Median distance ratio", metric_named("ratio_median")),
]
REAL_SCENARIOS: list[Scenario | RatioScenario] = [
    Scenario("15 Scenes: random, 15 x 30, 10 train", scenes(30), at_random(1 / 3)),
    Scenario("15 Scenes: random, 15 x 40, 5 train", scenes(40), at_random(1 / 8)),
    Scenario("15 Scenes: given, 15 x 30, 18 of 20 drawn", scenes(30), given(2 / 3, 0.9)),
    Scenario("15 Scenes: 5 folds, 15 x 20", scenes(20), five_folds),
]


def simulate(scenario: Scenario | RatioScenario, pools: int, seed: int = 0) -> list[Pair]:
    with threadpool_limits(1):
        return [scenario.run(np.random.default_rng(seed + pool)) for pool in range(pools)]


def assess(metric: Metric, pairs: list[Pair], trials: int, of_difference: bool) -> tuple[float, float]:
    """The coverage in percent, and the median width over the ideal width."""
    results = []
    for first, second in pairs:
        if of_difference:
            test = difference_interval(metric, first[:trials], second[:trials])
            results.append((test.difference, test.low, test.high))
        else:
            mean = np.mean([trial.value for trial in first[:trials]])
            results.append((mean, *score_interval(metric, first[:trials])))
    means, lows, highs = np.array(results).T
    covered = (lows <= means.mean()) & (means.mean() <= highs)
    return 100 * covered.mean(), np.median(highs - lows) / (2 * 1.96 * means.std(ddof=1))


def cells(metric: Metric, pairs: list[Pair]) -> list[tuple[float, float]]:
    return [assess(metric, pairs, trials, kind) for kind in (True, False) for trials in TRIALS]


def misses(results: list[tuple[float, float]]) -> list[bool]:
    return [round(coverage) < LEAST_COVERAGE or round(width, 2) > MOST_WIDTH for coverage, width in results]


def tune(scenarios: list[Scenario | RatioScenario], pools: int) -> None:
    runs = [(scenario.metric, simulate(scenario, pools, TUNING_SEED)) for scenario in scenarios]
    for share, fold_share, prior in itertools.product((0.1, 0.15, 0.2, 0.25), (0, 0.2, 0.4), (4, 8)):
        intervals.TRAINING_SHARE, intervals.FOLD_SHARE, intervals.PRIOR_TRIALS = share, fold_share, prior
        results = [cell for metric, pairs in runs for cell in cells(metric, pairs)]
        coverage, width = np.array(results).T
        print(
            f"share {share}, folds {fold_share}, prior {prior}: {sum(misses(results))} of {len(results)} miss; "
            f"least coverage {coverage.min():.1f}, mean width {width.mean():.3f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pools", type=int, default=1000)
    parser.add_argument("--tune", action="store_true")
    parser.add_argument("--skip-real", action="store_true")
    arguments = parser.parse_args()
    scenarios = SCENARIOS + REAL_SCENARIOS * (not arguments.skip_real)
    if arguments.tune:
        return tune(scenarios, arguments.pools)
    heads = [f"{kind}, {trials}" for kind in ("Difference", "Score") for trials in TRIALS]
    print(f"| Scenario | {' | '.join(heads)} |\n| --- |{' --: |' * len(heads)}")
    for scenario in scenarios:
        results = cells(scenario.metric, simulate(scenario, arguments.pools))
        texts = [f"{coverage:.0f}%, {width:.2f}" for coverage, width in results]
        marked = [
            f"**{text}**" if missed else text for text, missed in zip(texts, misses(results), strict=True)
        ]
        print(f"| {scenario.name} | {' | '.join(marked)} |", flush=True)


if __name__ == "__main__":
    main()
