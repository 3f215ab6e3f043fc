"""Seeded properties of every reader, and the limits."""

import tracemalloc
import zipfile

import numpy as np
import pytest
from recorders import TRUTH, azure, bvh, headerless, long, motive, qualisys, trc, vicon, wide, write_c3d, write_xlsx

import taskprog as tp
from taskprog.motion import limits, sheets

pytestmark = pytest.mark.filterwarnings("error", "ignore:No analog data", "ignore:Importing PyGLM")
ARM = slice(8, 12)
MARKS = {"spans": [(2, 9), (12, 30)], "labels": ["a", "b"], "milestones": [("grip", 0.1), ("turn", 0.11)]}
SMALL = tp.Recording(TRUTH.positions[:40, ARM], TRUTH.times[:40], TRUTH.joints[ARM], **MARKS)


def text(content):
    return lambda path: path.write_bytes(content.encode())


def table(frame, **options):
    return text(frame.to_csv(index=False, float_format="%.5f", **options))


ARGUMENTS = {"positions": SMALL.positions, "joints": SMALL.joints}
FILES = {
    "own.npz": SMALL.save,
    "own.csv": SMALL.save,
    "german.csv": table(wide(**ARGUMENTS, time=1000 * SMALL.times), sep=";", decimal=","),
    "dates.tsv": table(wide(**ARGUMENTS, time=[f"2024-03-04 10:00:{t:06.3f}" for t in SMALL.times]), sep="\t"),
    "long.csv": table(long(**ARGUMENTS, time=SMALL.times, body=[1] * 40, state=["Tracked"] * 40)),
    "bare.txt": text("".join(headerless().splitlines(keepends=True)[:15])),
    "trial.trc": text(trc()),
    "vicon.csv": text(vicon()),
    "motive.csv": text(motive()),
    "qualisys.tsv": text(qualisys(header=False)),
    "azure.json": text(azure(1)),
    "table.xlsx": lambda path: write_xlsx(path, joints=wide(**ARGUMENTS, time=SMALL.times)),
    "wave.bvh": text(bvh()),
    "trial.c3d": lambda path: write_c3d(path, ["A", "B", "C", "D"], 1000 * SMALL.positions),
}


def read_or_refuse(path, content, **options):
    path.write_bytes(content)
    try:
        return tp.read_recording(path, **options)
    except tp.TaskprogError as error:
        assert "\n" not in str(error)
        return None


def garbled(content, rng):
    """The bytes with a few of them replaced, dropped or inserted."""
    changed = bytearray(content)
    for _ in range(rng.integers(1, 4)):
        at = rng.integers(len(changed) if rng.random() < 0.6 else min(len(changed), 600))
        alphabet = b',;.\t\n\r"-:e0 9x' if rng.random() < 0.8 else bytes(range(256))
        changed[at : at + rng.integers(3)] = bytes(rng.choice(list(alphabet), rng.integers(3)).tolist())
    return bytes(changed)


@pytest.mark.parametrize("name", FILES)
def test_a_truncated_file_is_refused_or_gives_its_first_frames(tmp_path, name):
    FILES[name](path := tmp_path / name)
    content, whole = path.read_bytes(), tp.read_recording(path)
    for length in [*np.random.default_rng(0).integers(len(content), size=15), *range(len(content) - 8, len(content))]:
        if part := read_or_refuse(path, content[:length]):
            expected = whole.positions[: len(part), : len(part.joints)].copy()
            if name in ("long.csv", "vicon.csv"):  # The last frame may lack its last joints.
                expected[-1, np.isnan(part.positions[-1, :, 0])] = np.nan
            # Where numbers vary in length, a cut that takes only the very last one's final digits leaves no trace.
            # A joint's three values are compared loosely, since its axes are turned to put y up.
            assert part.positions[-1, -1] == pytest.approx(expected[-1, -1], abs=1e-3, nan_ok=True)
            np.testing.assert_allclose(part.positions.ravel()[:-3], expected.ravel()[:-3], atol=1e-12)
            np.testing.assert_allclose(part.times, whole.times[: len(part)], atol=1e-9)


@pytest.mark.parametrize("name", FILES)
def test_a_garbled_file_is_refused_or_keeps_its_other_frames(tmp_path, name):
    FILES[name](path := tmp_path / name)
    content, whole, rng = path.read_bytes(), tp.read_recording(path), np.random.default_rng(1)
    for _ in range(30):
        if not (read := read_or_refuse(path, garbled(content, rng))):
            continue
        assert (np.diff(read.times) > 0).all() and not np.isinf(read.positions).any()
        if name == "own.npz":  # Its checksums catch every change.
            assert np.array_equal(read.positions, whole.positions) and read.labels == whole.labels
        elif name.endswith(("sv", "txt")) and read.joints == whole.joints:
            # A digit that became another cannot be noticed, but it must not disturb any other frame.
            intact = np.isclose(read.positions[:, None], whole.positions).all(axis=(2, 3)).any(axis=0)
            assert (~intact).sum() <= 3


def test_a_garbled_list_of_marks_is_refused_or_read(tmp_path):
    SMALL.save(tmp_path / "own.npz")
    rng, refused = np.random.default_rng(2), 0
    for _ in range(50):
        (tmp_path / "marks.csv").write_bytes(garbled(b"start,stop,task\n0.1,0.4,stamp\n0.5,0.9,file\n", rng))
        try:
            assert 1 <= len(tp.read_recording(tmp_path / "own.npz", marks=tmp_path / "marks.csv").spans) <= 2
        except tp.TaskprogError:
            refused += 1
    assert 0 < refused < 50


def refuse_in_little_memory(path, cause):
    tracemalloc.start()
    try:
        with pytest.raises(tp.TaskprogError, match=cause):
            tp.read_recording(path)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_too_many_rows_are_refused_before_loading(tmp_path):
    (tmp_path / "table.csv").write_bytes(b"time,a_x,a_y,a_z\n" + b"0,0,0,0\n" * (limits.MAX_FRAMES + 1))
    refuse_in_little_memory(tmp_path / "table.csv", "over 5,000,000 frames")


@pytest.mark.parametrize("joints", [limits.MAX_JOINTS + 1, 100_000])
def test_too_many_joints_are_refused(tmp_path, joints):
    header = ",".join(f"m{joint}_{axis}" for joint in range(joints) for axis in "xyz")
    (tmp_path / "table.csv").write_text(f"time,{header}\n", encoding="utf-8")
    refuse_in_little_memory(tmp_path / "table.csv", "joints; the limit is 500")


@pytest.mark.parametrize(
    ("key", "shape"),
    [("positions", (10**7, 25, 3)), ("positions", (10**12,)), ("times", (10**10,)), ("joints", (10**9, 0))],
)
def test_an_archive_that_would_unpack_to_too_much_is_refused(tmp_path, key, shape):
    arrays = {"positions": SMALL.positions, "times": SMALL.times, "joints": SMALL.joints}
    np.savez(tmp_path / "bomb.npz", **{other: array for other, array in arrays.items() if other != key})
    with zipfile.ZipFile(tmp_path / "bomb.npz", "a") as archive, archive.open(f"{key}.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": shape})
    refuse_in_little_memory(tmp_path / "bomb.npz", "limit")


ODD_ARRAYS = [
    np.array(np.nan),
    np.array(1e300),
    np.array([]),
    np.array([-1, 2**62]),
    np.array([np.inf, -np.inf]),
    np.array(["", "a\rb"]),
    np.array([b"\xff", b"a"]),
    np.zeros((2, 2), complex),
    np.zeros(2, "i4,i4"),
    np.zeros(40, "M8[s]"),
    np.empty((10**9, 0)),
]


def test_an_archive_with_any_array_odd_or_absent_is_refused_or_read(tmp_path):
    SMALL.save(path := tmp_path / "own.npz")
    with np.load(path) as saved:
        arrays = {**saved, "steps": np.zeros(40), "step_names": ["grip"]}
    refused = 0
    for key in arrays:
        others = {other: array for other, array in arrays.items() if other != key}
        if "step" in key:
            others |= {"milestone_names": [], "milestone_times": []}
        for change in [{}, *({key: odd} for odd in ODD_ARRAYS)]:
            np.savez(path, **others, **change)
            if read := read_or_refuse(path, path.read_bytes()):
                assert np.array_equal(read.positions, SMALL.positions)
            refused += read is None
    assert refused > 90


def test_a_bvh_that_declares_too_much_is_refused(tmp_path):
    (tmp_path / "wave.bvh").write_text(bvh().replace("Frames: 4", "Frames: 4000000000"), encoding="utf-8")
    with pytest.raises(tp.TaskprogError, match="limit"):
        tp.read_recording(tmp_path / "wave.bvh")


def test_too_large_a_file_is_refused_unopened(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_BYTES", 1000)
    SMALL.save(tmp_path / "own.csv")
    refuse_in_little_memory(tmp_path / "own.csv", "larger than the limit")
