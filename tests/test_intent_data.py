"""Readers, windows, codes from skeletons, and the generator's rates."""

import numpy as np
import pympi
import pytest
from recorders import write_xlsx

from taskprog import Recording, TaskprogError
from taskprog.datasets import kitchen
from taskprog.intent import (
    Observation,
    Pattern,
    Variable,
    code_skeletons,
    cut_windows,
    read_observations,
    soft_match,
    synthetic_dyads,
)
from taskprog.intent.dyads import PAPER_CUES

ROWS = [("giver_gaze", "own_hand", 0, 0.25), ("giver_gaze", "partner", 0.25, 0.5), ("giver_signal", "give", 0.3, 0.5)]
CLEAN = "channel,code,start,stop\n" + "".join(",".join(map(str, row)) + "\n" for row in ROWS)
EXPECTED = {"giver_gaze": ["own_hand"] * 3 + ["partner"] * 2, "giver_signal": ["none"] * 3 + ["give"] * 2}
BORIS = "Observation id\tSubject\tBehavior\tBehavioral category\tModifier #1\tBehavior type\tStart (s)\tStop (s)\n"


@pytest.fixture
def read(tmp_path):
    def read(text, name="coded.csv", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_observations(tmp_path / name, **options)

    return read


def eaf(folder, rows):
    document = pympi.Eaf()
    for tier in {row[0] for row in rows}:
        document.add_tier(tier)
    for tier, code, start, stop in rows:
        document.add_annotation(tier, int(start * 1000), int(stop * 1000), code)
    document.to_file(folder / "written.eaf")
    return (folder / "written.eaf").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        "\ufeffPicnic study,,,\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        CLEAN.upper().replace("_", " ").replace(",", " , "),
        CLEAN.replace("0.", "00:00:00.").replace(",0,", ",00:00:00.0,"),
        "Tier,Begin (ms),End (ms),Value,Note\ngiver_signal,300,500,give,\n"
        "giver_gaze,250,500,partner,hm\ngiver_gaze,0,250,own-hand,\n",
        "time,giver_gaze,giver_signal\n0,own_hand,\n0.1,own_hand,\n0.2,own_hand,none\n0.3,partner,give\n0.4,partner,give\n",
        "Time [ms];Giver gaze;Giver signal\n0;own hand;none\n280;partner;give\n400;partner;give\n",
        BORIS + "a\tGiver\town hand\tgaze\t\tSTATE\t0\t0.25\na\tGiver\tgaze\t\tpartner\tSTATE\t0.25\t0.5\n"
        "a\tGiver\tgive\tSignal\tNone\tSTATE\t0.3\t0.5\n",
    ],
    ids=["clean", "semicolons", "tabs", "title", "capitals", "clock", "ms", "steps", "uneven steps", "boris"],
)
def test_every_layout_reads_the_same(read, text):
    [observation] = read(text)
    assert observation.table.to_dict("list") == EXPECTED


def test_elan(read, tmp_path):
    text = eaf(tmp_path, [*ROWS, ("notes", "a", 0, 2), ("notes", "b", 1, 3)])
    [observation] = read(text, "Pair 4.EAF", channels=["giver_gaze", "giver_signal"])
    assert (observation.pair, observation.table.to_dict("list")) == ("Pair 4", EXPECTED)
    with pytest.raises(TaskprogError, match="annotation 2 of tier 'notes' starts at 1 s, before annotation 1"):
        read(text, "a.eaf")
    with pytest.raises(TaskprogError, match="'partnr' at annotation 2 of tier 'giver_gaze'"):
        read(text.replace("partner", "partnr"), "a.eaf")
    with pytest.raises(TaskprogError, match="not a whole ELAN file"):
        read(text[:500], "a.eaf")


def test_a_real_boris_export(shared):
    [observation] = read_observations(shared / "samples" / "boris_aggregated.tsv")
    coded = observation.table == "yes"
    assert (coded & ~coded.shift(fill_value=False)).sum().to_dict() == {
        "p": 6,
        "s": 6,
        "subject1_s": 2,
        "subject2_p": 2,
        "subject2_s": 2,
    }
    assert coded.loc[[1.8, 8.1, 8.2], "s"].tolist() == [True, True, False]


def test_pairs_own_channels_and_renaming(read):
    text = (
        BORIS
        + "one\tAnn\tnod\t\t\tPOINT\t2\t2\none\tAnn\thand\t\t\tSTATE\t1.8\t2\ntwo\tBo\tcup\ttool\t\tSTATE\t0\t0.1\n"
    )
    options = {"rename": {"Ann": "giver", "Bo": "receiver"}, "variables": [Variable("receiver_tool", ("Cup", "Pen"))]}
    one, two = read(text, **options)
    assert one.table.to_dict("list") == {"giver_hand": ["full", "full", "empty"], "giver_nod": ["no", "no", "yes"]}
    assert (two.pair, two.table.to_dict("list")) == ("two", {"receiver_tool": ["Cup"]})
    with pytest.raises(TaskprogError, match="'mug' at line 4"):
        read(text.replace("cup", "mug"), **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("partner", "ceiling"), "giver_gaze has the unknown code 'ceiling' at line 3"),
        (CLEAN.replace("0,0.25", "0,0.4"), "line 3 starts at 0.25 s, before line 2 stops at 0.4 s"),
        (CLEAN.replace("0.3,0.5", "0.6,0.5"), "line 4 stops before"),
        (CLEAN.replace("0.3,0.5", "soon,0.5"), "Line 4 has 'soon'"),
        (CLEAN.replace("0.3,0.5", "0.3,"), "Line 4 has no value"),
        (CLEAN.replace("0.3,0.5", "0.3,250000"), r"\(ms\)"),
        (CLEAN.replace("giver_signal", ""), "channel is empty at line 4"),
        (CLEAN.replace("code", "colour"), "no column 'code'"),
        (CLEAN.replace("code", "tier"), "Two columns"),
        ("channel,code,start,stop\n", "Nothing is coded"),
        ("a,b\n1,2\n", "No header"),
        ("time,distance\n0,near\n0,far\n", "line 3"),
        ("time,distance\n0,near\n100,far\n", r"\(ms\)"),
        ("pair,time,distance\n1,0,near\n,0.1,far\n", "pair is empty at line 3"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_mistakes_are_named_with_their_place(read, text, message):
    with pytest.raises(TaskprogError, match=rf"coded\.csv: .*{message}"):
        read(text)


def test_garbled_files_give_no_traceback(read, tmp_path):
    rng, refused = np.random.default_rng(0), 0
    for name, whole in {
        "a.csv": CLEAN,
        "b.csv": "time,distance\n0,near\n0.1,far\n",
        "a.eaf": eaf(tmp_path, ROWS),
    }.items():
        for at in rng.integers(len(whole), size=40):
            for text in (whole[:at], whole[:at] + rng.choice(list('",;\n:9e-<')) + whole[at + 1 :]):
                try:
                    assert len(read(text, name)[0].table)
                except TaskprogError:
                    refused += 1
    assert refused > 120


def test_an_observation_checks_its_codes():
    with pytest.raises(TaskprogError, match=r"'close' at 5\.1 s"):
        Observation({"distance": ["near", "close"]}, start=5)
    with pytest.raises(TaskprogError, match="equally many"):
        Observation({"a": [1], "b": [1, 2]})


def test_windows_stop_short_of_their_signal():
    [pair] = synthetic_dyads(1)
    table = pair.table.assign(step=range(len(pair.table)))
    windows = cut_windows(Observation(dict(table)))
    busy = (table.filter(like="signal") != "none").any(axis=1).to_numpy()
    giving = (table["giver_signal"] == "give").to_numpy()
    steps = windows.select(["step"]).X[:, :, 0].astype(int)
    assert steps.shape[1] == 30 and (np.diff(steps) == 1).all() and np.allclose(windows.ends, (steps[:, -1] + 1) / 10)
    assert not busy[steps[:, -1]].any()
    assert (busy[steps[:, -1] + 1] == (windows.kinds != "random")).all()
    assert (steps[windows.kinds == "give", -1] == np.flatnonzero(giving[1:] & ~giving[:-1])).all()
    assert not busy[steps[windows.kinds == "random"]].any()
    assert (windows.kinds == "random").sum() == (windows.kinds == "give").sum() > 0


def test_the_arm_that_gives_becomes_the_givers_handover_arm():
    steady = {
        "receiver_hand": "empty",
        "receiver_other_hand": "full",
        "receiver_gaze": "own_other_hand",
        "giver_gaze": "partner_hand",
    }
    codes = {name: [code] * 40 for name, code in steady.items()} | {
        "receiver_other_signal": ["none"] * 35 + ["give"] * 5
    }
    windows = cut_windows(Observation(codes), random=0)
    last = dict(zip(windows.channels, windows.X[0, -1]))
    assert last == {
        "giver_hand": "full",
        "giver_other_hand": "empty",
        "giver_gaze": "own_hand",
        "receiver_gaze": "partner_other_hand",
        "giver_signal": "none",
    }


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cut_windows(Observation({"distance": ["near"] * 99})), "No channel marks the signals"),
        (lambda: cut_windows(Observation({"giver_signal": ["none", "give"]})), "no window"),
        (lambda: cut_windows([], seconds=0), "seconds is 0"),
        (lambda: synthetic_dyads(noise=5), "noise=5"),
        (lambda: synthetic_dyads(cues=[Pattern.of({"distance": "close"})]), "close"),
        (lambda: code_skeletons(Recording(np.zeros((1, 1, 3)), [0], ["Head"]), (0, 0, 0)), "both shoulders"),
        (lambda: code_skeletons(standing(0, 0), (0, 0)), "x, y and z"),
    ],
)
def test_bad_requests(call, message):
    with pytest.raises(TaskprogError, match=message):
        call()


def test_the_generator_has_the_papers_rates():
    windows = cut_windows(synthetic_dyads(120, noise=0.02, seed=9))
    give, random = windows.kinds == "give", windows.kinds == "random"
    mutual = (windows.select(["giver_gaze", "receiver_gaze"]).X == "partner").all(axis=2).any(axis=1)
    distance = windows.select(["distance"]).X[give, -1, 0]
    cued = np.min([soft_match(cue, windows.X[give], windows.channels) for cue in PAPER_CUES], axis=0) > 0.65
    rates = [
        mutual[give].mean(),
        mutual[random].mean(),
        (distance == "mid").mean(),
        (distance == "far").mean(),
        cued.mean(),
    ]
    assert rates == pytest.approx([0.43, 0.11, 0.37, 0.177, 0.9], abs=0.04)
    assert give.sum() / 120 == pytest.approx(9.2, abs=0.6)


def test_the_generator_is_seeded():
    one, same, other = (synthetic_dyads(1, seed=seed)[0].table for seed in (0, 0, 1))
    assert one.equals(same) and not one.equals(other)


def standing(depth, degrees, times=(0, 0.1)):
    """Shoulders and hips at a depth from the camera, turned away from it by some degrees."""
    right = 0.2 * np.array([np.cos(np.radians(degrees)), 0, np.sin(np.radians(degrees))])
    pose = np.array([-right, right] * 2) + np.array([0, 0, depth])
    return Recording([pose] * len(times), times, ["left_shoulder", "right_shoulder", "HipLeft", "HipRight"])


@pytest.mark.parametrize(
    ("giver", "receiver", "expected"),
    [
        ((2, 0), (0.6, 180), ["facing", "facing", "near"]),
        ((2, -50), (0.5, 10), ["sideways", "away", "mid"]),
        ((4, 140), (1.2, 90), ["away", "sideways", "far"]),
    ],
)
def test_codes_from_two_skeletons(giver, receiver, expected):
    assert code_skeletons(standing(*giver), standing(*receiver)).table.iloc[0].tolist() == expected


def test_hips_stand_in_for_shoulders_and_gaps_are_missing():
    seen = standing(2, 0, times=(0, 0.1, 0.15, 0.25, 1.0))
    positions = seen.positions.copy()
    positions[1, 0] = positions[2] = np.nan
    table = code_skeletons(Recording(positions, seen.times, seen.joints), (0, 0, 0)).table
    assert table["giver_orientation"].tolist() == ["facing"] * 2 + [None] + ["facing"] * 5 + [None] * 2 + ["facing"]


def test_people_who_face_the_camera_are_coded_so(shared):
    from taskprog import read_recording

    for recording in (kitchen(tasks=["towel_wipe"]), read_recording(shared / "samples" / "kinect_no_header.csv")):
        assert code_skeletons(recording, (0, 0, 0)).table["giver_orientation"].iloc[0] == "facing"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("giver_gaze", "GiverGaze").replace("giver_signal", "giver.signal"),
        "subject," + CLEAN.replace("giver_", "Giver,"),
    ],
)
def test_other_ways_to_name_a_known_channel(read, text):
    assert read(text)[0].table.to_dict("list") == EXPECTED


def test_hands_as_pandas_writes_them(read):
    assert read("time,giver_hand\n0,1.0\n0.1,0.0\n")[0].table["giver_hand"].tolist() == ["full", "empty"]


def test_a_list_of_events_is_not_taken_for_steps(read):
    with pytest.raises(TaskprogError, match="a start and a stop"):
        read("time,channel,code\n0,distance,far\n1,giver_gaze,partner\n")


TABULAR = """Observation id,Pair 4,,,
Time offset (s),0.0,,,
,,,,
Time,Subject,Behavior,Behavioral category,Status
0,giver,own hand,gaze,START
0.25,giver,own hand,gaze,STOP
0.25,giver,partner,gaze,START
0.3,giver,give,signal,START
0.5,giver,partner,gaze,STOP
0.5,giver,give,signal,STOP
"""


def test_boris_tabular_events(read):
    [observation] = read(TABULAR + "0.1,giver,nod,,POINT\n")
    nods = {"giver_nod": ["no", "yes", "no", "no", "no"]}
    assert (observation.pair, observation.table.to_dict("list")) == ("Pair 4", EXPECTED | nods)
    for row, cause in ("1,giver,nod,,START", "line 11 and never stops"), ("1,giver,nod,,STOP", "line 11, out of turn"):
        with pytest.raises(TaskprogError, match=cause):
            read(TABULAR + row + "\n")


def test_observations_in_a_workbook(tmp_path):
    write_xlsx(tmp_path / "coded.xlsx", codes=[("channel", "code", "start", "stop"), *ROWS])
    assert read_observations(tmp_path / "coded.xlsx")[0].table.to_dict("list") == EXPECTED


def test_elan_tiers_take_their_times_from_their_parents_at_any_depth(read, tmp_path):
    document = pympi.Eaf()
    document.timeslots = {"ts1": 0, "ts2": None, "ts3": None, "ts4": 600}
    tiers = {  # Children come first, and parts out of order.
        "gloss": ("part", {}, {"a8": ("a6", "g", None, None)}),
        "part": ("phase", {}, {"a6": ("a3", "y", "a5", None), "a5": ("a3", "x", None, None)}),
        "phase": ("turn", {f"a{n + 1}": (f"ts{n}", f"ts{n + 1}", code, None) for n, code in enumerate("bcd", 1)}, {}),
        "turn": (None, {"a1": ("ts1", "ts4", "a", None)}, {}),
    }
    for tier, (parent, aligned, referring) in tiers.items():
        document.tiers[tier] = aligned, referring, {"TIER_ID": tier, "PARENT_REF": parent}, len(document.tiers)
    document.to_file(tmp_path / "nested.eaf")
    table = read_observations(tmp_path / "nested.eaf")[0].table.fillna(".")
    assert table.sum().to_dict() == {"turn": "aaaaaa", "phase": "bbccdd", "part": "..xy..", "gloss": "...g.."}
    with pytest.raises(TaskprogError, match="is not set"):
        read((tmp_path / "nested.eaf").read_text(encoding="utf-8").replace('TIME_VALUE="600"', ""), "unset.eaf")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("boris_tabular.csv", {"partner": (1, 2.4)}),
        ("elan_time_subdivision.eaf", {"partner": (1, 2.9), "early": (1, 1.9), "late": (2, 2.9)}),
        ("elan_symbolic_subdivision.eaf", {"partner": (1, 2.9), "early": (1, 1.9), "late": (2, 2.9)}),
        ("elan_nested_tiers.eaf", {"a": (0, 3.9), "b": (1, 1.9), "c": (1, 1.9)}),
    ],
)
def test_reported_samples(shared, name, expected):
    [observation] = read_observations(shared / "samples" / "reported" / name)
    steps = observation.table.reset_index().melt("time").groupby("value")["time"]
    assert {code: (times.min(), times.max()) for code, times in steps} == expected
