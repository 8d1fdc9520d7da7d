"""A minimal MCP client over stdio, so that the timings exclude the overhead of an SDK."""

import subprocess

from pagegate.client.session import McpSession, unwrap_response


class StdioClient:
    def __init__(self, command, env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, env=env, encoding="utf-8", **pipes)
        self._session = McpSession("bench")
        initialize_request, initialized_notification = self._session.create_handshake()
        self._send_frame(initialize_request)
        self.process.stdout.readline()  # Other servers require the client to wait for this response.
        self._send_frame(initialized_notification)
        self._send_request("tools/list")

    def call(self, tool, /, **arguments):
        result = self._send_request("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return result

    def close(self):
        self.process.terminate()
        self.process.communicate()

    def _send_request(self, method, **params):
        request_id, frame = self._session.create_request(method, params)
        self._send_frame(frame)
        while request_id not in (responses := self._session.receive_frame(self.process.stdout.readline())):
            pass
        return unwrap_response(responses[request_id])

    def _send_frame(self, frame):
        print(frame, file=self.process.stdin, flush=True)
