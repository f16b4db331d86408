"""Random models of real architectures, small enough to train in a test, and a tokenizer for them."""

from functools import cache

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from markovtune.methods import prompts
from markovtune.tasks.families import hops

TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
VOCABULARY = 500
SHAPE = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 2048,
    "initializer_range": 0.2,
    "bos_token_id": 0,
    "eos_token_id": 1,
    "pad_token_id": 1,
}
FAST = {
    "llama": {},
    "qwen2": {},
    "qwen3": {},
    "gemma": {},
    "gpt2": {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0, "num_key_value_heads": None, "head_dim": None},
    "mistral": {"sliding_window": None},
    "olmo2": {},
    "smollm3": {},
}
PLAIN = {
    "gemma2": {"final_logit_softcapping": 3.0, "sliding_window": 4096},
    "gemma3_text": {"sliding_window": 8},
    "lfm2": {"layer_types": ["conv", "full_attention"], "block_multiple_of": 8},
}


@cache
def _trained():
    core = Tokenizer(models.BPE())
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    texts = [prompts.markov(hops.problem(0, "train", i, 3).question)[0]["content"] for i in range(200)]
    special = ["<s>", "</s>", "<|user|>", "<|assistant|>", "<|end|>"]
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    core.train_from_iterator(
        texts, trainers.BpeTrainer(vocab_size=VOCABULARY, special_tokens=special, initial_alphabet=alphabet)
    )
    core.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    return core.to_str()


def tokenizer(template=TEMPLATE):
    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(_trained()),
        bos_token="<s>",
        eos_token="</s>",
        pad_token="</s>",
        chat_template=template,
    )


def model(architecture, **changes):
    torch.manual_seed(0)
    settings = SHAPE | (FAST | PLAIN)[architecture] | changes
    if architecture == "gpt2":
        settings = {key: value for key, value in settings.items() if value is not None}
    return AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **settings))


def save(architecture, folder, **changes):
    model(architecture, **changes).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder
