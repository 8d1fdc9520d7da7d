"""Native messaging framing, through a real relay between pipes and an echo server that replaces the host."""

import json
import os
import random
import struct
import subprocess
import sys
import threading
from itertools import pairwise

import pytest
from websockets.sync.server import serve

MAX_NATIVE_MESSAGE_BYTES = 1 << 20
LENGTH_PREFIX = struct.Struct("@I")


@pytest.fixture
def relay(tmp_path):
    def echo_messages(socket):
        for frame in socket:
            socket.send(json.dumps(json.loads(frame)))

    with serve(echo_messages, "127.0.0.1", 0, max_size=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (tmp_path / "host.json").write_text(json.dumps({"pid": os.getpid(), "port": server.socket.getsockname()[1]}))
        (tmp_path / "owner-token").write_text("token")
        command, env = [sys.executable, "-m", "pagegate.client.relay"], os.environ | {"PAGEGATE_HOME": str(tmp_path)}
        with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            assert receive_message(process)["params"]["connected"]
            yield process
        assert process.returncode == 0


def receive_message(relay):
    chunks = []
    while True:
        [length] = LENGTH_PREFIX.unpack(relay.stdout.read(LENGTH_PREFIX.size))
        assert length <= MAX_NATIVE_MESSAGE_BYTES
        message = json.loads(relay.stdout.read(length))
        if "part" not in message:
            return message
        chunks.append(message["part"])
        if message["last"]:
            return json.loads("".join(chunks))


def send_message(relay, message, rng):
    """Split `message` into chunks as the extension does, and write the bytes in pieces of random size."""
    text = json.dumps(message, ensure_ascii=False)
    chunk_length = rng.randint(len(text) // 4 + 1, 2 * len(text))
    chunks = [
        {"part": text[start : start + chunk_length], "last": start + chunk_length >= len(text)}
        for start in range(0, len(text), chunk_length)
    ]
    payloads = [json.dumps(chunk, ensure_ascii=False).encode() for chunk in (chunks if len(chunks) > 1 else [message])]
    data = b"".join(LENGTH_PREFIX.pack(len(payload)) + payload for payload in payloads)
    for start, end in pairwise([0, *sorted(rng.sample(range(len(data)), 5)), len(data)]):
        relay.stdin.write(data[start:end])
        relay.stdin.flush()


def test_messages_of_any_length_round_trip(relay):
    rng = random.Random(0)
    for length in [0, 1, 149_990, 150_000, 1_100_000, *(int(10 ** rng.uniform(0, 5.5)) for _ in range(40))]:
        alphabet = rng.sample(["a", '"', "\\", "\n", "\0", "é", "語", "🌊", "\u2028"], rng.randint(1, 4))
        message = {"id": length, "result": "".join(rng.choices(alphabet, k=length))}
        send_message(relay, message, rng)
        assert receive_message(relay) == message
