"""The frames between the host and a worker: a length prefix, then a pickle."""

import pickle
import struct

LENGTH_PREFIX = struct.Struct("<Q")
JOB_ACK = b"."  # Sent when a job arrives. It distinguishes a worker that died while idle from one that the job killed.


def encode_frame(message: object) -> bytes:
    payload = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH_PREFIX.pack(len(payload)) + payload
