"""Sections 3.1.1 to 3.1.5: from cycles to a task model."""

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.stats import gamma

from taskprog import Recording, TaskLibrary, TaskprogError
from taskprog.datasets import kitchen, mailroom
from taskprog.modeling.example import Example, make_example
from taskprog.modeling.paper.basis import laplacian_basis, similarity_graph
from taskprog.modeling.paper.features import MIDPOINT, SAMPLES, group_similar, sample_poses, select_features
from taskprog.modeling.paper.model import THRESHOLD, fit_states, genesis_cost
from taskprog.modeling.paper.states import States, cluster_states, find_visits, refine_states
from taskprog.modeling.paper.threshold import fit_threshold
from taskprog.motion.joints import KINECT_JOINTS


@pytest.fixture(scope="module")
def examples():
    return [make_example(cycle) for cycle in kitchen(tasks=["spot_inspection"], repeats=4).cycles()]


@pytest.fixture(scope="module")
def other():
    return make_example(kitchen(tasks=["floor_handover"]).cycles()[0])


def without(example, joints):
    positions = example.positions.copy()
    positions[:, joints] = np.nan
    return Example(positions, example.duration)


def test_groups_are_closed_under_similarity():
    offsets = np.array([0, 0.04, 0.08, 0.5])  # the first is like the second, and that like the third
    assert group_similar(np.zeros((10, 1)) + offsets).tolist() == [0, 0, 0, 1]


def test_each_set_gives_the_leaders_of_its_four_most_active_groups(examples):
    features = select_features(examples[0], KINECT_JOINTS)
    assert len(features.candidates) == 300 + 25
    assert (features.pairs[:, 1] == MIDPOINT).tolist() == [False] * 4 + [True] * 4
    for kind in "interjoint", "midpoint":
        candidates = [c for c in features.candidates if c.kind == kind]
        groups = {c.group for c in candidates if c.selected}
        assert len(groups) == 4
        weakest = min(c.activity for c in candidates if c.selected)
        assert all(c.activity <= weakest for c in candidates if c.group not in groups)


def test_a_given_midpoint_is_measured_from(examples):
    midpoint = np.array([0.3, 0.2, 1.0])
    features = select_features(examples[0], KINECT_JOINTS, midpoint)
    metres = np.linalg.norm(sample_poses(examples[0])[:, features.pairs[-1, 0]] - midpoint, axis=1)
    np.testing.assert_allclose(features.signal(examples[0])[:, -1], metres / features.peaks[-1])


def test_a_graph_of_distant_poses_is_symmetric_and_whole():
    signal = np.repeat([0.0, 1, 2], 20)[:, None]
    graph = similarity_graph(signal, neighbours=6)
    assert (graph == graph.T).all()
    assert connected_components(graph)[0] == 1
    np.testing.assert_allclose(laplacian_basis(signal, 6)[[0, -1]], [-1, 1])


def test_standing_and_thinking_is_not_cut_into_states():
    cycle = mailroom(tasks=["priority"]).cycles()[0]
    model = fit_states([make_example(cycle)], cycle.joints)
    assert model.times.max() > 0.7 * np.mean(cycle.states == "work") * cycle.duration


@pytest.mark.parametrize("task", ["junk", "normal", "priority"])
@pytest.mark.parametrize("longer", [0, 60])
def test_the_closing_motion_is_resolved_beside_a_long_hold(task, longer):
    example = make_example(mailroom(tasks=[task]).cycles()[0])
    frames, middle = len(example.positions), len(example.positions) // 3
    held = np.insert(np.arange(frames), middle, np.full(30 * longer, middle))
    model = fit_states([Example(example.positions[held], example.duration + longer)], KINECT_JOINTS)
    closing = model.times[model.times.argmax() + 1 :]
    assert len(closing) >= 3 and closing.max() < 0.8 * closing.sum() and closing[-1] < 1.5


@pytest.mark.parametrize("clusters", [2, 3, 4, 8, 20])
def test_every_state_is_on_the_path(examples, clusters):
    letters = [make_example(cycle) for cycle in mailroom(tasks=["priority"], repeats=2).cycles()]
    for taught in letters, examples:
        model = fit_states(taught, KINECT_JOINTS, clusters=clusters)
        assert set(model.path) == set(range(len(model.states.means))) == set(model.frame_labels.ravel())


def test_borders_lie_where_neighbouring_densities_cross():
    states = States(np.array([-0.8, 0.1, 0.9]), np.array([0.1, 0.3, 0.15]), np.array([0.5, 0.2, 0.3]))
    for i, densities in enumerate(states.densities(states.borders)):
        assert densities[i] == pytest.approx(densities[i + 1], rel=0.1)


def test_refinement_adds_a_crowded_gap_and_drops_a_sparse_state():
    values = np.repeat([-1, -0.5, 0, 1], [40, 30, 45, 5])
    known = States(np.array([-1.0, 0, 1]), np.full(3, 0.05), np.full(3, 1 / 3))
    assert refine_states(values, known).means.tolist() == [-1, -0.5, 0]


def test_more_clusters_than_values_is_no_error():
    assert len(cluster_states(np.repeat([-1.0, 1.0], 60), clusters=20).means) == 2


@pytest.mark.parametrize(
    ("labels", "path", "lengths"),
    [
        (np.repeat([0, 1, 2], [2, 58, 60]), (1, 2), [60, 60]),
        (np.repeat([0, 1, 0], [60, 58, 2]), (0, 1), [60, 60]),
        (np.zeros(120, int), (0,), [120]),
    ],
)
def test_brief_visits_are_merged(labels, path, lengths):
    found, counts = find_visits(labels)
    assert (found, counts.tolist()) == (path, lengths)


def test_updating_averages_the_times_and_keeps_the_features(examples):
    one = fit_states(examples[:1], KINECT_JOINTS)
    two = fit_states([examples[0], Example(examples[0].positions, 1.5 * examples[0].duration)], KINECT_JOINTS)
    assert (two.path, two.features.names) == (one.path, one.features.names)
    np.testing.assert_allclose(two.times, 1.25 * one.times, atol=0.15)


def test_a_further_example_is_labelled_by_its_own_timing(examples):
    frames = len(examples[0].positions)
    held = np.insert(np.arange(frames), 0, np.zeros(frames // 3, int))
    late = Example(examples[0].positions[held], examples[0].duration * len(held) / frames)
    model = fit_states([examples[0], late], KINECT_JOINTS)
    set_off = (model.labels != model.path[0]).argmax(axis=1) / SAMPLES * model.durations
    assert set_off[1] - set_off[0] == pytest.approx(late.duration - examples[0].duration, abs=0.3)


def test_an_odd_cycle_is_outvoted(examples):
    cut_short = Example(examples[1].positions[:120], examples[1].duration)
    model = fit_states([examples[0], cut_short, *examples[2:]], KINECT_JOINTS)
    assert find_visits(model.labels[1])[0] != model.path == fit_states(examples, KINECT_JOINTS).path


def test_an_example_without_the_features_joints_counts_only_for_its_duration(examples):
    anchor = fit_states(examples[:1], KINECT_JOINTS).features.anchor
    model = fit_states([examples[0], without(examples[1], [anchor])], KINECT_JOINTS)
    assert len(model.signals) == 1
    assert model.duration == pytest.approx((examples[0].duration + examples[1].duration) / 2)


def test_cycles_are_told_apart_without_the_joints_that_the_features_use(examples, other):
    model = fit_states(examples[:1], KINECT_JOINTS)
    hands = [i for i, name in enumerate(KINECT_JOINTS) if name.startswith(("Hand", "Thumb"))]
    assert np.isnan(model.features.signal(without(other, hands))).any()
    assert genesis_cost(model, without(examples[1], hands)) < THRESHOLD < genesis_cost(model, without(other, hands))


@pytest.mark.parametrize("shared_joints", [0, 1])
def test_the_cost_is_finite_with_hardly_any_joint_in_common(examples, shared_joints):
    model = fit_states([without(examples[0], range(12, 25))], KINECT_JOINTS)
    assert np.isfinite(genesis_cost(model, without(examples[1], range(12 - shared_joints))))


@pytest.mark.parametrize(("slower", "is_new"), [(0.7, False), (1.5, False), (3, True)])
def test_only_a_very_different_tempo_is_another_task(slower, is_new):
    first, second = kitchen(tasks=["counter_handover"], repeats=2).cycles()
    library = TaskLibrary("rpknn")
    library.learn(first)
    assert library.learn(Recording(second.positions, slower * second.times, second.joints)).is_new == is_new


@pytest.mark.parametrize(("neighbours", "clusters"), [(1, 2), (1, 20), (100, 2), (100, 20)])
def test_extreme_settings_give_a_whole_path(examples, neighbours, clusters):
    model = fit_states(examples[:2], KINECT_JOINTS, neighbours=neighbours, clusters=clusters)
    assert (model.times > 0).all()
    assert model.labels.shape == (2, SAMPLES)
    assert set(model.path) <= set(range(len(model.states.means)))


def test_the_threshold_is_where_known_gammas_cross():
    same, different, rng = gamma(2, scale=0.5), gamma(6, scale=1), np.random.default_rng(0)
    threshold = fit_threshold(same.rvs(5000, rng), different.rvs(5000, rng)).threshold
    assert same.pdf(threshold) == pytest.approx(different.pdf(threshold), rel=0.1)


@pytest.mark.parametrize("same", [[], [1], [1, 1], [0, 0, 0]])
def test_too_few_costs_give_no_threshold(same):
    with pytest.raises(TaskprogError, match="the same task"):
        fit_threshold(same, [3, 4])
