"""Servers on loopback: a stand-in that misbehaves to order, and llama.cpp's real one."""

import json
import socket
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, finish="stop", tokens=3, **message):
    return 200, {
        "choices": [
            {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": content, **message}}
        ],
        "usage": {"prompt_tokens": 11, "completion_tokens": tokens, "total_tokens": 11 + tokens},
    }


def error(status, message="trouble", **fields):
    return status, {"error": {"message": message, **fields}}


class Loopback(ThreadingHTTPServer):
    """Serves for as long as its `with` block lasts."""

    request_queue_size = 256

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients that time out or are killed hang up early."""


class StandIn(Loopback):
    """`respond` takes a request's body and gives a status and a JSON reply. Setting `hung` stops all replies."""

    loading = 0  # probes to turn away

    def __init__(self, respond, owner="someone"):
        super().__init__(_Handler)
        self.respond, self.owner, self.bodies, self.keys, self.hung = respond, owner, [], set(), False
        self.model = f"stand-in@{self.url}/v1"

    def __exit__(self, *_):
        self.hung = False
        super().__exit__()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.server.loading:
            self.server.loading -= 1
            return self._send(*error(503, "Loading model"))
        if self.path == "/props":
            return self._send(200, {"total_slots": 2})
        return self._send(200, {"object": "list", "data": [{"id": "stand-in", "owned_by": self.server.owner}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.keys.add(self.headers["Authorization"])
        self._send(*self.server.respond(body))

    def _send(self, status, reply):
        while self.server.hung:
            time.sleep(0.02)
        data = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            "retry-after-ms": 1,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def write_gguf(model, tokenizer, path, splitter="gpt-2"):
    """A Llama model with a byte-level BPE tokenizer, in llama.cpp's format."""
    import gguf

    config, writer = model.config, gguf.GGUFWriter(path, "llama", use_temp_file=True)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(len(tokenizer))))
    writer.add_token_types([3 if id in tokenizer.added_tokens_decoder else 1 for id in range(len(tokenizer))])
    writer.add_token_merges(
        [" ".join(pair) for pair in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]]
    )
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_chat_template(tokenizer.chat_template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in model.named_parameters():
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, and Transformers halves
            weight = weight.view(-1, 2, config.head_dim // 2, config.hidden_size).transpose(1, 2).reshape(weight.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight.detach().float().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def llama_server(path, *flags):
    port = free_port()
    command = ["llama-server", "--model", str(path), "--host", "127.0.0.1", "--port", str(port), *flags]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(600):
                assert process.poll() is None, "llama-server did not start"
                try:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                    break
                except OSError:
                    time.sleep(0.1)
            yield f"tiny@http://127.0.0.1:{port}/v1"
        finally:
            process.kill()
