"""A stand-in for a PLC, which runs one move at a time for whoever connects; and a robot object that calls it."""

import socket
import socketserver
import threading
import time

from device import run

SECONDS = {"fetch": 0.8, "stage": 0.5, "approach": 0.6, "release": 0.2, "stop": 0.0}


class Robot:
    def __init__(self, port):
        self.port = port
        self.stop()

    def ask(self, words):
        with socket.create_connection(("127.0.0.1", self.port), timeout=20) as link, link.makefile("rw") as lines:
            print(words, file=lines, flush=True)
            if not (answer := lines.readline().strip()):
                raise ConnectionError("the PLC hung up")
            return answer == "done"

    def fetch(self, part):
        return self.ask(f"fetch {part}")

    def stage(self, part):
        self.ask(f"stage {part}")

    def approach(self, part):
        self.ask(f"approach {part}")

    def release(self, part):
        self.ask(f"release {part}")

    def stop(self):
        self.ask("stop")


class Move(socketserver.StreamRequestHandler):
    def handle(self):
        words = self.rfile.readline().decode().strip()
        move = words.split()[0]
        state["calls"] = [*state["calls"], words]
        end, mine = time.monotonic() + SECONDS[move] * (100 if "slow" in orders else 1), len(state["calls"])
        while time.monotonic() < end and len(state["calls"]) == mine and "cut" not in orders:
            state["speeds"] = [float(move != "release")]
            time.sleep(0.005)
        state["speeds"] = [0.0]
        if "cut" not in orders:
            self.wfile.write(b"empty\n" if move == "fetch" and "empty" in orders else b"done\n")


if __name__ == "__main__":
    server, orders = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Move), set()
    state = {"port": server.server_address[1], "speeds": [0.0], "calls": []}
    threading.Thread(target=server.serve_forever, daemon=True).start()
    run(lambda dt, given: orders.update(given), state.copy)
