"""A model on loopback, in each vendor's streaming dialect. It calls the shell once, and then says that it is done."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Model(ThreadingHTTPServer):
    def __init__(self, command):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.command, self.results = command, []
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def anthropic(self, request):
        parts = [p for m in request["messages"] if isinstance(m["content"], list) for p in m["content"]]
        self.results += (results := [part for part in parts if part["type"] == "tool_result"])
        calls = not results and any(tool["name"] == "Bash" for tool in request.get("tools", ()))
        block = (
            {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {}}
            if calls
            else {"type": "text", "text": ""}
        )
        arguments = json.dumps({"command": self.command, "description": "Make a file"})
        delta = (
            {"type": "input_json_delta", "partial_json": arguments} if calls else {"type": "text_delta", "text": "done"}
        )
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {
            "id": f"msg_{len(self.results)}",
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
        self.results += (results := [item for item in request["input"] if item.get("type") == "function_call_output"])
        arguments = json.dumps({"cmd": self.command})
        item = {"type": "function_call", "call_id": "call_1", "name": "exec_command", "arguments": arguments}
        if results:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
        return [
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r"}},
        ]

    def google(self, request):
        self.results += (results := [p for c in request["contents"] for p in c["parts"] if "functionResponse" in p])
        call = {"functionCall": {"name": "run_shell_command", "args": {"command": self.command}}}
        content = {"role": "model", "parts": [{"text": "done"} if results else call]}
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
