import asyncio
import random
from collections import Counter

import pytest
import tiny
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from markovtune.backends.attention import attention
from markovtune.backends.chat import Chat
from markovtune.backends.checkpoints import find_checkpoint
from markovtune.backends.decoder import Decoder
from markovtune.backends.folding import folded
from markovtune.backends.local import LocalBackend
from markovtune.backends.sampling import Generation, sample
from markovtune.backends.types import Request

USER = [{"role": "user", "content": "Hello"}]


def greedy(model, prompt, count):
    """One token at a time, with no cache, batch or mask."""
    ids = list(prompt)
    with torch.no_grad():
        for _ in range(count):
            ids.append(int(model(input_ids=torch.tensor([ids], device=model.device)).logits[0, -1].argmax()))
    return ids[len(prompt) :]


def ask(backend, requests):
    async def together():
        return await asyncio.gather(*map(backend.complete, requests))

    return asyncio.run(together())


def request(text, temperature=0.0, max_tokens=6, seed=0):
    return Request([{"role": "user", "content": text}], temperature, max_tokens, seed)


@pytest.mark.parametrize(("architecture", "memory"), [*((name, 1 << 24) for name in tiny.FAST), ("llama", 1 << 19)])
def test_rows_that_join_leave_and_share_prefixes_decode_as_they_would_alone(architecture, memory):
    model, rng = tiny.model(architecture).double().eval(), random.Random(0)
    decoder = Decoder(model, max_rows=5, memory_bytes=memory)
    decoder._chunk = 96
    stems = [rng.choices(range(tiny.VOCABULARY), k=length) for length in (1, 50, 130)]
    prompts = [rng.choice(stems) + rng.choices(range(tiny.VOCABULARY), k=rng.choice([0, 2, 9])) for _ in range(16)]
    generations = [Generation(prompt, rng.choice([1, 3, 8]), 0.0, rng, lambda _: False) for prompt in prompts]
    generations[0].max_tokens = 70  # outgrows the buffer
    forwarded = []
    hook = model.register_forward_pre_hook(
        lambda _, args, kwargs: forwarded.append(kwargs["input_ids"]), with_kwargs=True
    )
    decoder.waiting.extend(generations)
    while decoder.waiting or decoder.running:
        decoder.step()
    hook.remove()
    assert [g.tokens for g in generations] == [greedy(model, g.prompt, g.max_tokens) for g in generations]
    assert len(forwarded) < sum(g.max_tokens for g in generations)
    assert sum(ids.numel() for ids in forwarded) < sum(map(len, prompts))


def test_chains_keep_their_prefixes_when_memory_holds_only_some_of_them():
    model, rng, forwarded = tiny.model("llama").eval(), random.Random(0), []
    model.register_forward_pre_hook(lambda _, args, kwargs: forwarded.append(kwargs["input_ids"]), with_kwargs=True)
    decoder = Decoder(model, max_rows=64, memory_bytes=1 << 20)  # about 1,400 tokens of prefixes

    def call(prompt, more):
        decoder.add(Generation(prompt + rng.choices(range(tiny.VOCABULARY), k=more), 2, 0.0, rng, lambda _: False))

    for _ in range(20):
        call([], 200)
    while decoder.waiting or decoder.running:
        for generation in decoder.step():
            if len(generation.prompt) < 280:
                call(generation.prompt, 20)
    assert 20 * 280 <= sum(ids.numel() for ids in forwarded) < 1.5 * 20 * 280  # afresh, each chain would take 1,200


@pytest.mark.parametrize("architecture", ["llama", *tiny.PLAIN])
def test_the_checkpoints_sampling_settings_never_apply(architecture):
    model, chat = tiny.model(architecture).eval(), Chat(tiny.tokenizer())
    model.generation_config.update(do_sample=True, top_k=1, repetition_penalty=9.0)
    requests = [request("Who? " * count) for count in (1, 7, 3)]
    expected = [chat.reply(greedy(model, ids, 6)) for ids in chat.prompts([r.messages for r in requests])]
    backend = LocalBackend(model, chat, None, 8)
    assert [reply.text for reply in ask(backend, requests)] == expected
    draws = [reply.text for reply in ask(backend, [request("Who?", 1.0, seed=seed) for seed in range(5)])]
    assert len(set(draws)) == 5
    assert ask(backend, [request("Who?", 1.0, seed=3)])[0].text == draws[3]


def test_sampling_follows_the_whole_softmax():
    logits, rng = torch.linspace(0, 2, 100), random.Random(0)
    generations = [Generation([0], 1, 0.5, rng, lambda _: False) for _ in range(20_000)]
    sample(logits.expand(len(generations), -1), generations)
    counts = Counter(generation.tokens[0] // 10 for generation in generations)
    expected = (logits / 0.5).softmax(0).view(10, 10).sum(1).tolist()
    assert [counts[decile] / len(generations) for decile in range(10)] == pytest.approx(expected, abs=0.01)


def test_generation_stops_on_the_token_that_training_ends_with():
    model, chat = tiny.model("llama"), Chat(tiny.tokenizer())
    end = chat.completions(["Hi"])[0][-1]
    assert chat.tokenizer.decode([end]) == "<|end|>"
    model.lm_head.register_forward_hook(lambda _, args, logits: logits.index_fill(-1, torch.tensor([end]), 99.0))
    [reply] = ask(LocalBackend(model, chat, None, 1), [request("Hello")])
    assert (reply.text, reply.completion_tokens, reply.finished) == ("", 1, True)


@pytest.mark.parametrize("template", [tiny.TEMPLATE, None])
def test_a_prompt_has_one_bos_with_or_without_a_template(template):
    chat = Chat(tiny.tokenizer(template))
    [ids] = chat.prompts([USER])
    assert ids[0] == 0 and ids.count(0) == 1
    assert chat.completions(["Hi"])[0][-1] == (4 if template else 1)


def test_thinking_survives_templates_that_strip_it_or_open_it():
    stripping = Chat(tiny.tokenizer(tiny.TEMPLATE.replace("m.content", "m.content.split('</think>')[-1]")))
    assert stripping.reply(stripping.completions(["<think>a</think>b"])[0][:-1]) == "<think>a</think>b"
    opening = Chat(tiny.tokenizer(tiny.TEMPLATE.replace("<|assistant|>{%", "<|assistant|><think>{%")))
    assert opening.reply(opening.completions(["b"])[0][:-1]) == "<think></think>\n\nb"


def test_a_failure_reaches_every_caller():
    model = tiny.model("llama")
    model.lm_head.weight.data.fill_(torch.nan)
    with pytest.raises(Exception, match="not finite"):
        ask(LocalBackend(model, Chat(tiny.tokenizer()), None, 2), [request("a")] * 5)


@pytest.mark.parametrize("tokens", [1, 5])
@pytest.mark.parametrize("offset", [0, 1000])
def test_attention_keeps_bfloat16_scores_precise_when_keys_share_a_large_bias(offset, tokens):
    torch.manual_seed(0)
    query, value = torch.randn(3, tokens, 2, 2, 64).bfloat16() / 8, torch.randn(3, 2, 50, 64).bfloat16()
    key = (torch.randn(3, 2, 50, 64) + offset * torch.eye(64)[0]).bfloat16()
    mask = torch.zeros(3, 1, 1, tokens, 50).bfloat16().index_fill(4, torch.arange(40, 50), -torch.inf)
    scores = torch.einsum("rthgw,rhkw->rhgtk", query.double(), key.double()) + mask
    exact = torch.einsum("rhgtk,rhkw->rthgw", scores.softmax(-1), value.double())
    torch.testing.assert_close(attention(query, key, value, mask).double(), exact, atol=0.02, rtol=0)


@pytest.mark.parametrize(
    ("architecture", "dora"), [("qwen2", False), ("gpt2", False), ("llama", False), ("llama", True)]
)
def test_an_adapter_loaded_for_inference_gives_pefts_own_logits(architecture, dora, tmp_path):
    base = AutoModelForCausalLM.from_pretrained(tiny.save(architecture, tmp_path / "base"))
    adapted = get_peft_model(base, LoraConfig(target_modules="all-linear", init_lora_weights=False, use_dora=dora))
    adapted.save_pretrained(tmp_path / "adapter")
    model = LocalBackend.load(find_checkpoint(str(tmp_path / "adapter")), "auto", 1)._decoder.model
    ids = torch.arange(5, 45)[None]
    with torch.no_grad():
        found, expected = model(input_ids=ids.to(model.device)).logits.cpu(), adapted(input_ids=ids).logits
        with adapted.disable_adapter():
            assert (found - expected).norm() < 0.15 * (adapted(input_ids=ids).logits - expected).norm()


def test_folding_keeps_an_update_that_is_smaller_than_bfloat16s_steps_and_gives_the_layers_back():
    lora = LoraConfig(target_modules=["q_proj", "lm_head"], init_lora_weights=False, lora_alpha=1e-3)
    model = get_peft_model(tiny.model("gemma", hidden_size=512, head_dim=64).bfloat16(), lora).get_base_model()
    layer, before = model.lm_head, {name: weight.clone() for name, weight in model.state_dict().items()}
    update = layer.get_delta_weight("default").detach()
    assert ((layer.weight + update).bfloat16() == layer.weight).float().mean() > 0.9
    with folded(model), torch.no_grad():
        moved = model.lm_head(torch.eye(512).bfloat16()).T.float() - layer.weight
    assert (moved * update).sum() / update.square().sum() == pytest.approx(1, abs=0.05)
    assert model.lm_head is layer
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
