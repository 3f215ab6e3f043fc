"""Every save goes through `replacing`: whole or not at all, with the file's mode, and leaving nothing behind."""

import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from taskprog import TaskprogError
from taskprog.motion.atomic import replacing

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, links and pipes")


def save(path, content=b"new"):
    with replacing(path) as file:
        file.write(content)


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_save_keeps_the_mode_from_its_first_byte(tmp_path, mode):
    save(path := tmp_path / "notes", b"old")
    path.chmod(mode)
    with replacing(path) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == mode
        file.write(b"new")
    assert (stat.S_IMODE(path.stat().st_mode), path.read_bytes()) == (mode, b"new")


@posix
def test_a_new_file_has_the_usual_mode_and_a_link_stays_a_link(tmp_path):
    (tmp_path / "plain").touch()
    (tmp_path / "link").symlink_to("notes")
    save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "notes").stat().st_mode == (tmp_path / "plain").stat().st_mode


@posix
def test_only_a_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in (tmp_path / "pipe", "device"), (tmp_path, "folder"), (tmp_path / "no" / "notes", "No such"):
        with pytest.raises(TaskprogError, match=cause):
            save(path)


def test_the_next_save_deletes_a_killed_saves_part_but_not_a_living_ones(tmp_path):
    save(path := tmp_path / "notes", b"old")
    (tmp_path / "video.part").touch()
    program = "import sys\nfrom taskprog.motion.atomic import replacing\n"
    program += "with replacing(sys.argv[1]):\n print(flush=True)\n input()"
    with subprocess.Popen([sys.executable, "-c", program, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as slow:
        slow.stdout.readline()
        save(tmp_path / "other")
        assert len(list(tmp_path.glob(".*.part"))) == 1
        slow.kill()
    save(tmp_path / "other")
    assert sorted(os.listdir(tmp_path)) == ["notes", "other", "video.part"] and path.read_bytes() == b"old"


@posix
def test_saves_side_by_side_leave_each_other_alone(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, [tmp_path / str(number) for number in range(200)]))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"] * 200
