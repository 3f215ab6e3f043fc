"""What a watch takes from other programs and sends to them: lines of JSON, UDP and MQTT."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import cache
from unittest.mock import Mock, call

import numpy as np
import pytest
from devices import need
from rigs import wait_for

import taskprog as tp
from taskprog.datasets import SyntheticPerson, kitchen
from taskprog.live import Mqtt, Udp, Watch
from taskprog.live.outlets import Lines
from taskprog.sensors import Replay, SimulatedClock
from taskprog.sensors.lines import JsonLines
from taskprog.sensors.messages import Receiver

MAIN = [sys.executable, "-c", "from taskprog.cli.main import main; main()"]
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


@cache
def shift():
    return kitchen(SyntheticPerson(0, rate=15, dropout=0), tasks=["cabinet_handover"], repeats=5, wait=2.0)


def taught(file=None):
    library = tp.TaskLibrary()
    library.learn(shift().cycles()[0], "shelve", {"lift": 2.0})
    if file:
        library.save(file)
    return library


def of(kind, records):
    return [record for record in records if record["type"] == kind]


def lines_of(recording, named):
    for time, pose in zip(recording.times, recording.positions.tolist()):
        yield json.dumps({"time": 1e9 + time, "pose": dict(zip(recording.joints, pose)) if named else pose})


@pytest.mark.parametrize("named", [False, True])
def test_a_pipe_gives_what_a_file_does_and_a_bad_line_is_passed_over(command, monkeypatch, named, caplog):
    taught("cell.taskprog")
    shift().save("shift.npz")
    lines = list(lines_of(shift(), named))
    lines[40:40] = ["", "{oops", '{"time": 3, "pose": [[1, 2, 3]]}']
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\r\n".join(lines).encode("utf-8-sig"))))
    piped, read = (
        list(map(json.loads, command("watch", "cell.taskprog", *f)[1].splitlines())) for f in ((), ["shift.npz"])
    )
    assert [r["type"] for r in piped] == [r["type"] for r in read] and caplog.text.count("passed over") == 2
    assert [r["progress"] for r in of("estimate", piped)] == pytest.approx(
        [r["progress"] for r in of("estimate", read)], abs=0.02
    )


def test_each_line_is_flushed_at_once_and_a_closed_pipe_ends_it_quietly(tmp_path):
    taught(tmp_path / "cell.taskprog")
    with subprocess.Popen([*MAIN, "watch", tmp_path / "cell.taskprog"], text=True, **PIPES) as process:
        first, second, *_ = lines_of(shift(), False)
        print(first, file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["type"] == "estimate"
        process.stdout.close()
        print(second, file=process.stdin, flush=True)
        assert "Traceback" not in process.stderr.read()


@pytest.mark.parametrize(
    ("words", "given", "message"),
    [
        ((), "", "No pose came in"),
        ((), "x,y,z\n1,2,3", "Line 1 is no pose"),
        ((), '{"pose": {"Tail": [1, 2, 3]}}', "none of the joints"),
        (("shift.npz", "--udp", "9000"), "", "127.0.0.1:9000"),
        (("shift.npz", "--mqtt", ""), "", "127.0.0.1:1883"),
        (("shift.npz", "--mqtt", "127.0.0.1", "--topic", "a/#"), "", "without #"),
        (("shift.npz", "--mqtt", "127.0.0.1", "--topic", "$SYS/a"), "", "leading $"),
        (("shift.npz", "--mqtt", "127.0.0.1", "--topic", "a\tb"), "", "printable"),
        (("shift.npz", "--mqtt", "127.0.0.1", "--topic", "a/" * 300), "", "at most"),
        (("shift.npz", "--mqtt", "ws://127.0.0.1"), "", "mqtts://HOST"),
        (("shift.npz", "--mqtt", "127.0.0.1", "--ca", "absent.pem"), "", "Cannot use absent.pem"),
        (("shift.npz", "--mqtt", "127.0.0.1", "--password", "x"), "", "only with a username"),
        (("shift.npz", "--mqtt", "127.0.0.1", "--listen", "taskprog/cycle"), "", "publishes to"),
        (("shift.npz", "--listen", "plc"), "", "--mqtt HOST"),
        (("shift.npz", "--messages", "shift.npz"), "", "no pipe"),
        (("--messages", "-"), "", "already brings the frames"),
        ((), '{"time": 1.7e12, "pose": null}', "milliseconds"),
        ((), '{"joints": ["Tail", "Fin"]}', "Too few joints"),
        (("shift.npz", "--kinect"), "", "both name the source"),
    ],
)
def test_a_mistake_is_one_line(command, monkeypatch, unplugged, words, given, message):
    taught("cell.taskprog")
    shift().save("shift.npz")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given.encode())))
    status, out, said = command("watch", "cell.taskprog", *words)
    assert (status, out) == (1, "") and message in said


def test_a_stuck_listener_costs_old_estimates_and_no_event():
    go, written = threading.Event(), io.StringIO()

    class Stuck:
        flush = written.flush

        def write(self, text):
            go.wait()
            written.write(text)

    with Lines(Stuck()) as outlet:
        Watch(Replay(shift()), taught(), clock=SimulatedClock(), on_record=outlet).run()
        go.set()
    records = list(map(json.loads, written.getvalue().splitlines()))
    assert len(of("cycle", records)) == 5 and len(of("estimate", records)) <= 9
    assert [r["sequence"] for r in records] == sorted(r["sequence"] for r in records)


def test_udp_reaches_a_listener_and_does_without_one():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(20)
        with Udp(address := f"127.0.0.1:{listener.getsockname()[1]}") as outlet:
            outlet({"type": "cycle", "number": 1})
        assert json.loads(listener.recv(65536)).keys() == {"type", "number", "sequence", "sent", "valid"}
    with Udp(address) as outlet:
        Watch(Replay(shift()), taught(), clock=SimulatedClock(), on_record=outlet).run(seconds=3)


class Heard(list):
    """The topics and payloads that another client of the broker has heard. It can also `publish`."""


@contextmanager
def broker(port, folder, more=""):
    from paho.mqtt import client, enums

    (folder / "broker.conf").write_text(f"user root\nallow_anonymous true\nlistener {port} 127.0.0.1\n{more}")
    heard, listener = Heard(), client.Client(enums.CallbackAPIVersion.VERSION2)
    heard.publish = listener.publish
    listener.on_connect = lambda *_: listener.subscribe("line1/#", qos=1)
    listener.on_subscribe = lambda *_: heard.append(("", ""))
    listener.on_message = lambda _, __, message: heard.append((message.topic, message.payload.decode()))
    with subprocess.Popen([MOSQUITTO, "-c", folder / "broker.conf"], stderr=subprocess.DEVNULL) as process:
        try:
            listener.reconnect_delay_set(0.05, 0.05)
            listener.connect_async("127.0.0.1", port)
            listener.loop_start()
            wait_for(lambda: heard)
            yield heard
        finally:
            listener.disconnect()
            listener.loop_stop()
            process.kill()


MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture
def port():
    need(MOSQUITTO, "mosquitto")
    return free_port()


@pytest.fixture
def unplugged(monkeypatch):
    """Stands in for paho's client, so that nothing connects."""
    monkeypatch.setattr("paho.mqtt.client.Client", client := Mock())
    return client


def test_mqtt_waits_for_its_broker_without_holding_up_the_watch(port, tmp_path):
    with Mqtt(f"127.0.0.1:{port}", "line1") as outlet:
        Watch(Replay(shift()), taught(), clock=SimulatedClock(), on_record=outlet).run()
        outlet._client.loop_stop()  # so that the listener is there first
        with broker(port, tmp_path) as heard:
            outlet._client.connect_async("127.0.0.1", port)
            outlet._client.loop_start()
            wait_for(lambda: sum(topic == "line1/cycle" for topic, _ in heard) == 5)
            assert ("line1/status", "online") in heard


def test_the_broker_tells_of_a_watch_that_was_killed(port, tmp_path):
    taught(tmp_path / "cell.taskprog")
    shift().save(tmp_path / "shift.npz")
    line = [*MAIN, "watch", "cell.taskprog", "shift.npz", "--mqtt", f"127.0.0.1:{port}", "--topic", "line1"]
    with broker(port, tmp_path) as heard, subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: any(topic == "line1/estimate" for topic, _ in heard), 90)
        finally:
            process.kill()
        wait_for(lambda: heard[-1] == ("line1/status", "offline"))


def test_a_password_leaves_the_machine_only_encrypted_or_when_allowed(unplugged):
    login = {"username": "station3", "password": "secret"}
    for address in "broker.invalid", "mqtt://broker.invalid:8883", "127.0.0.1.invalid":
        with pytest.raises(tp.TaskprogError, match="unencrypted"):
            Mqtt(address, **login)
    with pytest.raises(tp.TaskprogError, match="give it as in") as refusal:
        Mqtt("mqtt://:secret@broker.invalid")
    assert not unplugged.called and "secret" not in str(refusal.value)
    for address, options, port in [
        ("mqtts://broker.invalid", {}, 8883),
        ("broker.invalid:8883", {}, 8883),
        ("broker.invalid", {"cleartext_password": True}, 1883),
        ("localhost", {}, 1883),
    ]:
        unplugged.reset_mock()
        Mqtt(address, **login, **options).close()
        assert unplugged().connect_async.call_args.args[1] == port
        assert unplugged().tls_set_context.called == (port == 8883)
        assert unplugged.call_args_list[0].args[1].startswith("taskprog")


def test_tls_reaches_a_broker_that_is_trusted_and_no_other(port, tmp_path, caplog):
    need(shutil.which("openssl"), "openssl")
    ca, key, secure = tmp_path / "ca.pem", tmp_path / "key.pem", free_port()
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    line = [*make.split(), "subjectAltName=IP:127.0.0.1", "-out", ca, "-keyout", key]
    subprocess.run(line, check=True, capture_output=True)
    more = f"listener {secure} 127.0.0.1\ncafile {ca}\ncertfile {ca}\nkeyfile {key}\nrequire_certificate true\n"
    with broker(port, tmp_path, more) as heard:
        with Mqtt(f"mqtts://127.0.0.1:{secure}", "line1", certificate=ca, key=key):
            wait_for(lambda: "certificate verify failed" in caplog.text)
        with Mqtt(f"127.0.0.1:{secure}", "line1"):
            wait_for(lambda: "wants TLS" in caplog.text)
        assert heard == [("", "")]
        with Mqtt(f"mqtts://127.0.0.1:{secure}", "line1", ca=ca, certificate=ca, key=key) as outlet:
            outlet({"type": "cycle"})
            wait_for(lambda: any(topic == "line1/cycle" for topic, _ in heard))


def test_mqtt_passes_messages_on_but_no_old_event_and_corrects_a_late_will(port, tmp_path):
    watch = Mock()
    with broker(port, tmp_path) as heard:
        heard.publish(
            "line1/plc", '{"event": "old", "begin": true, "signals": {"items": 3}}', 1, True
        ).wait_for_publish()
        with Mqtt(f"127.0.0.1:{port}", "line1") as outlet:
            outlet.listen("line1/plc", watch)
            wait_for(lambda: watch.mock_calls)
            heard.publish("line1/plc", '{"event": "scan"}', 1)
            heard.publish("line1/status", "offline", 1, True)
            wait_for(lambda: ("line1/status", "offline") in heard and heard[-1] == ("line1/status", "online"))
        wait_for(lambda: heard[-1] == ("line1/status", "offline"))
    assert watch.mock_calls[0] == call.set_signal("items", [3.0]) and watch.mock_calls[-1] == call.send_event("scan")
    assert {name for name, *_ in watch.mock_calls[:-1]} == {"set_signal"}


def test_a_bad_message_is_reported_once_and_reaches_nothing(caplog):
    receiver = Receiver(cell := Mock(), "the PLC")
    for text in (
        b"scan",
        b"scan",
        b'{"enable": true}',
        b'{"event": 3}',
        b'{"signals": {"a": "b"}}',
        b"[" * 10**6,
        b"\xff",
    ):
        receiver.take(text)
    assert not cell.mock_calls and caplog.text.count("passed over") == 6
    receiver.take(b'{"begin": null, "signals": {"door": true, "gone": null, "wrist": [1, 2]}, "events": ["a", "b"]}')
    signals = [call.set_signal("door", [1.0]), call.set_signal("gone", None), call.set_signal("wrist", [1.0, 2.0])]
    assert cell.mock_calls == [call.begin_cycle(None), *signals, call.send_event("a"), call.send_event("b")]


def frames_of(lines, joints=None, listener=None):
    source = JsonLines(io.BytesIO("\n".join(map(json.dumps, lines)).encode()), joints)
    source.receiver = listener and Receiver(listener, "a test")
    return list(source.open(SimulatedClock()).frames())


def test_lines_bring_signals_and_events_with_or_without_a_skeleton():
    lines = [{"time": 5 + n / 500, "signals": {"torque": n}} for n in range(200)]
    lines[100:100] = [{"begin": "shelve", "event": "scan"}]
    frames = frames_of(lines, listener=(watch := Mock()))
    assert [frame.signals["torque"].item() for frame in frames] == list(range(200))
    assert np.diff([frame.time for frame in frames]) == pytest.approx(1 / 500)
    assert watch.mock_calls == [call.begin_cycle("shelve"), call.send_event("scan")]
    (frame,) = frames_of([{"joints": ["B", "A"]}, {"pose": [1, 2, 3, 4, 5, 6], "events": ["ok"]}], ["A", "B", "C"])
    assert frame.events == ("ok",) and frame.pose[:2, 0].tolist() == [4, 1] and np.isnan(frame.pose[2]).all()


@pytest.mark.parametrize("step", [33.3, 8, 1])
def test_times_in_milliseconds_or_frames_are_refused_and_a_gap_is_not(step):
    with pytest.raises(tp.TaskprogError, match="milliseconds or frames"):
        frames_of([{"time": n * step, "pose": None} for n in range(9)], ["A", "B"])
    frames = frames_of([{"time": time, "pose": None} for time in (0, 0.1, 40, 80, 120)], ["A", "B"])
    assert frames[-1].time - frames[0].time == pytest.approx(120)


@pytest.mark.parametrize("frames", [0, 5])
def test_a_silent_producer_is_told_of_and_the_watch_ends_in_time(command, monkeypatch, frames):
    taught("cell.taskprog")
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing, "w") as producer:
        print(*list(lines_of(shift(), False))[:frames], sep="\n", file=producer, flush=True)
        monkeypatch.setattr(sys, "stdin", stdin)
        status, out, _ = command("watch", "cell.taskprog", "--seconds", 2)
    silent = list(map(json.loads, out.splitlines()))[frames:]
    assert status == 0 and len(silent) >= 3 and silent[-1]["source"] == "no sensor"


def test_an_unread_output_stalls_neither_an_outlet_nor_the_exit(tmp_path):
    taught(tmp_path / "cell.taskprog")
    (tmp_path / "frames").write_text("\n".join(lines_of(shift(), False)))
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener, (tmp_path / "frames").open() as frames:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(90)
        line = [*MAIN, "watch", "cell.taskprog", "--udp", f"127.0.0.1:{listener.getsockname()[1]}"]
        with subprocess.Popen(line, cwd=tmp_path, **PIPES | {"stdin": frames}) as process:
            while json.loads(listener.recv(65536)).get("cycle", 0) < 4:
                pass
            assert process.wait(60) == 0 and 60_000 < len(process.stdout.read()) < 70_000


def test_a_file_that_is_published_says_that_it_plays_in_real_time(command):
    taught("cell.taskprog")
    shift().save("shift.npz")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        line = "watch", "cell.taskprog", "shift.npz", "--udp", f"127.0.0.1:{listener.getsockname()[1]}"
        assert "in real time" in command(*line, "--seconds", 0.1)[2]
        _, out, said = command(*line, "--no-real-time")
    assert "in real time" not in said and len(of("cycle", map(json.loads, out.splitlines()))) == 5
