"""A model that starts from nothing but a config: random weights, and if it has no tokenizer, one token per byte."""

from pathlib import Path

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoConfig, PreTrainedConfig, PreTrainedTokenizerFast

from markovtune.backends.checkpoints import Checkpoint
from markovtune.jsonl import read_json
from markovtune.records import UserError

_SPECIAL = ("<s>", "</s>")


def architecture(checkpoint: Checkpoint) -> PreTrainedConfig:
    try:
        if checkpoint.untrained:
            settings = read_json(Path(checkpoint.name))
            config = AutoConfig.for_model(settings.pop("model_type", "(no model_type is given)"), **settings)
        else:
            config = AutoConfig.from_pretrained((checkpoint.base or checkpoint).name)
    except Exception as error:  # the checks of a config's fields share no base class
        raise UserError(f"{checkpoint.name} is not a model config that Transformers can use: {error}") from None
    if checkpoint.untrained and not checkpoint.has_tokenizer:
        config.update({"vocab_size": 256 + len(_SPECIAL), "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": None})
    return config


def byte_tokenizer() -> PreTrainedTokenizerFast:
    symbols = [*_SPECIAL, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    core = Tokenizer(models.BPE({symbol: id for id, symbol in enumerate(symbols)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    core.decoder = decoders.ByteLevel()
    core.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    return PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>", eos_token="</s>", pad_token="</s>")
