"""Making the calls of an evaluation again with other tools.

Each reply is as long as markovtune's was, so the work is the same. A round holds every call that the rounds before it
made possible, so a peer batches as widely as the method allows.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import httpx
import torch
from harness import Timing
from transformers import ContinuousBatchingConfig, GenerationConfig, PreTrainedModel

from markovtune.backends.checkpoints import find_checkpoint
from markovtune.backends.weights import load_model, own_device, pick_dtype


@dataclass(frozen=True)
class Call:
    prompt: list[int]
    reply: list[int]
    temperature: float
    round: int


def merged(model: str, dtype: torch.dtype | None = None) -> PreTrainedModel:
    """The model with any adapter folded in, which is how a peer runs it fastest."""
    checkpoint = find_checkpoint(model)
    loaded = load_model(checkpoint, torch.float32)
    loaded = loaded.merge_and_unload() if checkpoint.base else loaded
    rotary = dict(loaded.named_buffers())
    loaded.to(own_device(), dtype or pick_dtype("auto", own_device()))
    for name, buffer in rotary.items():  # `from_pretrained` keeps the rotary frequencies in float32
        loaded.get_buffer(name).data = buffer.to(own_device())
    return loaded.eval()


def with_generate(model: str, calls: list[Call], attention: str, rows: int, cache: str) -> Timing:
    loaded, made = merged(model), []
    loaded.set_attn_implementation(attention)
    loaded.generation_config = GenerationConfig()
    start = time.perf_counter()
    for turn in _rounds(calls):
        turn.sort(key=lambda call: len(call.prompt))
        for batch in (turn[at : at + rows] for at in range(0, len(turn), rows)):
            width = len(batch[-1].prompt)
            ids = torch.tensor([[-1] * (width - len(c.prompt)) + c.prompt for c in batch], device=loaded.device)
            settings = _settings(calls, max_new_tokens=max(len(call.reply) for call in batch), pad_token_id=0)
            settings.update(cache_implementation=cache)
            found = loaded.generate(ids.clamp(min=0), settings, attention_mask=(ids >= 0).long())[:, width:].tolist()
            made += [replace(call, reply=row[: len(call.reply)]) for call, row in zip(batch, found, strict=True)]
    return Timing(time.perf_counter() - start, len(calls), made)


def with_generate_batch(model: str, calls: list[Call], attention: str, page: int, batch_tokens: int) -> Timing:
    """Through the manager that `generate_batch` runs, which takes a length for each call and keeps its pages."""
    loaded, made = merged(model), []
    loaded.set_attn_implementation(attention)
    sizes = {"page_size": page, "max_batch_tokens": batch_tokens}
    if loaded.device.type == "cpu":
        sizes["num_blocks"] = 65_536 // page
    settings = _settings(calls, max_new_tokens=max(len(call.reply) for call in calls), eos_token_id=-1)
    with loaded.continuous_batching_context_manager(
        settings, continuous_batching_config=ContinuousBatchingConfig(**sizes), timeout=5
    ) as manager:
        start = time.perf_counter()
        for turn in _rounds(calls):
            asked = {manager.add_request(call.prompt, max_new_tokens=len(call.reply)): call for call in turn}
            while asked:
                if (result := manager.get_result(timeout=1)) and not result.error:
                    made.append(replace(asked.pop(result.request_id), reply=result.generated_tokens))
                elif result or not manager.is_running():
                    raise RuntimeError(result.error if result else "its thread has stopped")
        return Timing(time.perf_counter() - start, len(calls), made)


def with_llama_cpp(url: str, calls: list[Call]) -> Timing:
    """`url` is a `llama-server` that holds the same model."""
    with httpx.Client(base_url=url, timeout=3600) as client:

        def ask(call: Call) -> Call:
            body = {"prompt": call.prompt, "n_predict": len(call.reply), "temperature": call.temperature}
            body |= {"top_k": 0, "top_p": 1, "min_p": 0, "return_tokens": True}
            return replace(call, reply=client.post("/completion", json=body).raise_for_status().json()["tokens"])

        with ThreadPoolExecutor(client.get("/props").json()["total_slots"]) as slots:
            start = time.perf_counter()
            made = [call for turn in _rounds(calls) for call in slots.map(ask, turn)]
            return Timing(time.perf_counter() - start, len(calls), made)


def _rounds(calls: list[Call]) -> list[list[Call]]:
    return [[call for call in calls if call.round == turn] for turn in sorted({call.round for call in calls})]


def _settings(calls: list[Call], **more: int) -> GenerationConfig:
    [temperature] = {call.temperature for call in calls}
    sampling = {"do_sample": True, "temperature": temperature, "top_k": 0} if temperature else {"do_sample": False}
    return GenerationConfig(**sampling, **more)
