"""Messages to token ids and back. Training and generation both use this, so their prompts cannot differ."""

from collections.abc import Sequence

from transformers import PreTrainedTokenizerBase

from markovtune.records import Message, UserError

_NEXT_TURN = "\nUser:"


class Chat:
    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self.tokenizer = tokenizer
        self.templated = bool(tokenizer.chat_template)
        # A template writes its own BOS. Without one, use the BOS that the tokenizer would add.
        adds_bos = tokenizer("a").input_ids[0] == tokenizer.bos_token_id
        self._bos = [tokenizer.bos_token_id] if adds_bos and not self.templated else []
        self.opens_thinking = self._render([Message(role="user", content="a")]).rstrip().endswith("<think>")
        self.end_of_turn = self._end_of_turn()

    def prompts(self, conversations: Sequence[list[Message]]) -> list[list[int]]:
        return [self._bos + ids for ids in self._encode([self._render(messages) for messages in conversations])]

    def completions(self, texts: Sequence[str]) -> list[list[int]]:
        """Replies as the model should generate them. They bypass the template, which might strip `<think>`."""
        if self.opens_thinking:
            texts = [text.removeprefix("<think>") if "</think>" in text else f"</think>\n\n{text}" for text in texts]
        return [[*ids, self.end_of_turn] for ids in self._encode(texts)]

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
