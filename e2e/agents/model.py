"""A model on loopback, in each vendor's streaming dialect. It makes the calls in its script, and then says "done"."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Model(ThreadingHTTPServer):
    def __init__(self, *script):
        """Each call is a shell command, or a tool's name and its arguments."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.results, self.heard, self._count = deque(script), [], "", 0
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def _next_call(self, request, results):
        """Only the conversation itself offers tools. An agent also asks for such things as a title."""
        self._count += 1
        if not request.get("tools"):
            return None
        self.results, self.heard = results, json.dumps(request, ensure_ascii=False)
        call = self.script.popleft() if self.script else None
        return call(self.heard) if callable(call) else call

    def anthropic(self, request):
        parts = [p for m in request["messages"] if isinstance(m["content"], list) for p in m["content"]]
        calls = self._next_call(request, [part for part in parts if part["type"] == "tool_result"])
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
        if calls:
            name, arguments = ("Bash", {"command": calls, "description": "Run it"}) if isinstance(calls, str) else calls
            block = {"type": "tool_use", "id": f"toolu_{self._count}", "name": name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {
            "id": f"msg_{self._count}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [],
        }
        return [
            {"type": "message_start", "message": message | {"usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ]

    def openai(self, request):
        results = [item for item in request["input"] if item.get("type") == "function_call_output"]
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
        if call := self._next_call(request, results):
            name, arguments = ("exec_command", {"cmd": call}) if isinstance(call, str) else call
            item = {"type": "function_call", "call_id": f"call_{self._count}", "name": name}
            item["arguments"] = json.dumps(arguments)
        return [
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r"}},
        ]

    def google(self, request):
        results = [part for content in request["contents"] for part in content["parts"] if "functionResponse" in part]
        part = {"text": "done"}
        if command := self._next_call(request, results):
            part = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
        content = {"role": "model", "parts": [part]}
        return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        dialects = {"/messages": "anthropic", "/responses": "openai", ":streamGenerateContent": "google"}
        if not (dialect := next((name for end, name in dialects.items() if path.endswith(end)), None)):
            self.send_error(404)
            return
        events = getattr(self.server, dialect)(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
