"""The picture as a signal, on synthetic videos. It needs OpenCV, and no model."""

import importlib.util

import numpy as np
import pytest
from devices import need
from filming import film

import taskprog as tp
from taskprog.live import Watch
from taskprog.sensors import Camera
from taskprog.sensors.presence import require_guard


@pytest.fixture(autouse=True)
def no_model(monkeypatch):
    need(importlib.util.find_spec("cv2"), "OpenCV")
    monkeypatch.setenv("TASKPROG_POSE_MODEL", "there is none")


def work(count, light=(1, 1)):
    """An arm goes along a row of bins and back to the middle, while the light changes from one level to the other."""
    pictures = np.full((count, 120, 160, 3), (150.0, 160, 140))
    pictures[:, 10:35] = np.repeat([(200, 90, 40), (60, 60, 200), (60, 170, 60), (40, 190, 220)], 40, axis=0)
    for picture, share in zip(pictures, np.linspace(0, 1, count)):
        x, y = (round(np.interp(share, (0, 0.6, 1), way)) for way in ((0, 140, 70), (30, 30, 90)))
        picture[y:, x : x + 20] = 90, 120, 225
    return list((pictures * np.linspace(*light, count)[:, None, None, None]).astype(np.uint8))


def test_a_slow_change_of_light_hardly_changes_the_signal(tmp_path):
    steady, fading = (
        tp.read_recording(film(tmp_path / "work.mp4", work(30, light)), see="picture") for light in ((1, 1), (1, 0.4))
    )
    assert steady.joints == () and steady.signals["picture"].shape == (30, 16 * 12 * 3)
    moved = np.linalg.norm(steady.signals["picture"][-1] - steady.signals["picture"][0])
    assert np.linalg.norm(fading.signals["picture"] - steady.signals["picture"], axis=1).max() < 0.25 * moved


def test_a_region_leaves_out_the_rest_and_is_no_sharper_for_being_small(tmp_path):
    clip = film(tmp_path / "work.mp4", work(10))
    bins = tp.read_recording(clip, see="picture", region="0, 0, 1, 0.2").signals["picture of 0,0,1,0.2"]
    assert bins.shape == (10, 16 * 4 * 3) and bins.std(axis=0).max() < 0.03
    (corner,) = tp.read_recording(clip, see="picture", region=(0, 0, 0.125, 0.25)).signals.values()
    assert corner.shape[1] == 4 * 6 * 3
    with pytest.raises(tp.TaskprogError, match="dark throughout"):
        tp.read_recording(film(tmp_path / "dark.mp4", work(5, (0, 0))), see="picture")


def test_a_live_picture_shows_nothing_sharp_and_cannot_guard_an_arm(tmp_path):
    import cv2

    stripes = np.tile(np.repeat([40, 220], 2).astype(np.uint8)[:, None], (120, 40, 3))
    with Camera(film(tmp_path / "fine.mp4", [stripes] * 10), see="Picture", loop=True) as camera:
        frame, shown = next(camera.frames(60)), cv2.imdecode(np.frombuffer(camera.picture, np.uint8), 0)
    assert frame.seen and frame.pose.shape == (0, 3) and tuple(frame.signals) == camera.signals == ("picture",)
    assert shown.shape == (240, 320) and shown.std() < 0.25 * stripes.std()
    with pytest.raises(tp.TaskprogError, match="cannot guard a real arm"):
        require_guard(camera)


@pytest.mark.parametrize("region", [(), ("--region", "0,0.2,1,1")])
def test_commands_see_a_video_as_the_library_was_taught(command, tmp_path, region):
    first, second = (film(tmp_path / f"{count}.mp4", work(count)) for count in (60, 70))
    assert command("learn", first, "--see", "picture", *region, "--name", "pick", "-o", "cell.taskprog")[0] == 0
    assert command("track", "cell.taskprog", second)[1].count(",pick,") > 50
    assert '"task": "pick"' in command("watch", "cell.taskprog", second)[1]
    assert "pick" in command("shift", second, "--library", "cell.taskprog")[1]
    assert command("learn", second, "--update", "-o", "cell.taskprog")[0] == 0
    library = tp.TaskLibrary.load("cell.taskprog")
    assert library.tasks["pick"].count == 2
    assert "the same see and region" in command("track", "cell.taskprog", second, "--region", "0.2,0,1,1")[2]
    with pytest.raises(tp.TaskprogError, match="the same see and region"):
        Watch(Camera(second, see="picture", region=(0.2, 0, 1, 1)), library)
