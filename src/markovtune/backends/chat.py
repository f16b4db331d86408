"""Messages to token ids and back. Training and generation both use this, so their prompts cannot differ."""

from collections.abc import Sequence

from transformers import GenerationConfig, PreTrainedTokenizerBase

from markovtune.records import Message, UserError

_NEXT_TURN = "\nUser:"


class Chat:
    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self.tokenizer = tokenizer
        self.templated = bool(tokenizer.chat_template)
        # A template writes its own BOS. Without one, use the BOS that the tokenizer would add.
        adds_bos = tokenizer("a").input_ids[0] == tokenizer.bos_token_id
        self._bos = [tokenizer.bos_token_id] if adds_bos else []
        self.opens_thinking = self._render([Message(role="user", content="a")]).rstrip().endswith("<think>")
        self.end_of_turn = self._end_of_turn()
        self._ends_line: dict[int, bool] = {}

    def prompts(self, prompts: Sequence[list[Message] | str]) -> list[list[int]]:
        encoded = self._encode([prompt if isinstance(prompt, str) else self._render(prompt) for prompt in prompts])
        return [
            self._bos + ids if isinstance(prompt, str) or not self.templated else ids
            for prompt, ids in zip(prompts, encoded, strict=True)
        ]

    def completions(self, texts: Sequence[str], prompts: Sequence[list[Message] | str] = ()) -> list[list[int]]:
        """Replies as the model should generate them. They bypass the template, which might strip `<think>`.

        One that completes a plain text and ends its line needs no other end.
        """
        plain = [isinstance(prompt, str) for prompt in prompts] or [False] * len(texts)
        if self.opens_thinking:
            texts = [
                text if raw else text.removeprefix("<think>") if "</think>" in text else f"</think>\n\n{text}"
                for text, raw in zip(texts, plain, strict=True)
            ]
        return [
            ids if raw and text.endswith("\n") else [*ids, self.end_of_turn]
            for ids, text, raw in zip(self._encode(texts), texts, plain, strict=True)
        ]

    def stops(self, settings: GenerationConfig) -> list[int]:
        """The tokens that end a reply. A base model's own settings may not list the one that training ends it with."""
        own = settings.eos_token_id
        tokens = [self.end_of_turn, *(own if isinstance(own, list) else [own]), self.tokenizer.eos_token_id]
        return [token for token in dict.fromkeys(tokens) if token is not None]

    def ends_line(self, token: int) -> bool:
        if token not in self._ends_line:
            self._ends_line[token] = "\n" in self.tokenizer.decode([token])
        return self._ends_line[token]

    def line(self, ids: list[int]) -> str:
        return self.tokenizer.decode(ids, clean_up_tokenization_spaces=False).partition("\n")[0]

    def runs_on(self, ids: list[int]) -> bool:
        """Whether a model with no template has begun to write the user's next turn."""
        return not self.templated and _NEXT_TURN in self.tokenizer.decode(ids[-len(_NEXT_TURN) :])

    def reply(self, ids: list[int]) -> str:
        text = self.tokenizer.decode(ids, clean_up_tokenization_spaces=False)
        if not self.templated:
            text = text.partition(_NEXT_TURN)[0]
        return f"<think>{text}" if self.opens_thinking else text

    def _render(self, messages: list[Message]) -> str:
        if self.templated:
            return self.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        return "".join(f"{turn['role'].title()}:\n{turn['content']}\n\n" for turn in messages) + "Assistant:\n"

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        return self.tokenizer(list(texts), add_special_tokens=False, verbose=False).input_ids

    def _end_of_turn(self) -> int:
        if self.templated:
            turns = [Message(role="user", content="a"), Message(role="assistant", content="REPLY")]
            ending = self.tokenizer.apply_chat_template(turns, tokenize=False).rpartition("REPLY")[2]
            added = self.tokenizer.added_tokens_decoder
            for token in self._encode([ending])[0]:
                if token in added and added[token].content.strip():
                    return token
        if self.tokenizer.eos_token_id is None:
            raise UserError(f"The tokenizer of {self.tokenizer.name_or_path} has no token that ends a reply.")
        return self.tokenizer.eos_token_id
