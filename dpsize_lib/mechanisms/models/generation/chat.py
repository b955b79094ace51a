"""Putting a prompt to a chat model, so that the next token is the first of its answer.

Reasoning would use up the tokens and the budget, and would be stored as the rewrite. All that is added to
prevent it follows from the model and one fixed question, and never from a text of the corpus.
"""

import json
import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

from jinja2 import TemplateError

from dpsize_lib.errors import DpsizeError

_DATE = date(2025, 1, 1)
"""A template that asks for today's date gets this one."""
_QUESTION = "Say this in other words: The shop opens at nine."
_ANSWER = "It is open from nine."
_REASONING_TAG = r"(?P<bracket>[<\[])(?P<rest>[\w:]*(?:think|thought|reason)\w*[>\]])"
_ENDS_WITH_TAG = re.compile(rf"{_REASONING_TAG}(?P<space>\s*)\Z", re.IGNORECASE)
_STARTS_WITH_TAG = re.compile(rf"\s*{_REASONING_TAG}\n?", re.IGNORECASE)


def _with_fixed_date(template: str) -> str:
    """Return the template behind a macro that hides the library's clock, `strftime_now`.

    The library passes on no function as an argument, so the macro fills in each field of the date itself.
    """
    fields = sorted(set(re.findall(r"%-?[A-Za-z]", template)))
    filters = "".join(f"|replace('{field}', {json.dumps(_DATE.strftime(field))})" for field in fields)
    return "{% macro strftime_now(format) %}{{ format" + filters + " }}{% endmacro %}\n" + template


def _end_of_reasoning(text: str) -> str:
    """Return what closes a block of reasoning that has just been opened, or nothing if there is none."""
    opened = _ENDS_WITH_TAG.search(text)
    if not opened:
        return ""
    closing_tag = f"{opened['bracket']}/{opened['rest']}"
    return f"\n{closing_tag}\n\n" if opened["space"] else closing_tag


class ChatFormat:
    """A model's chat template, with a fixed date and with the reasoning turned off or already over."""

    def __init__(self, tokenizer: Any, model_name: str, first_words: Callable[[list[int]], str]) -> None:
        """`first_words` returns the likeliest start of the model's answer to these tokens, with markers."""
        self._tokenizer = tokenizer
        self._model_name = model_name
        # Jinja drops a template's last line break, but only while nothing follows it.
        self._template = _with_fixed_date(tokenizer.get_chat_template().removesuffix("\n"))

        # Some templates leave the model to choose between a channel for reasoning and one for the answer.
        self._append(self._lead_to_answer())
        # Some open a block of reasoning whatever they are told.
        self._append(_end_of_reasoning(self._asked()))
        # And some models open one by themselves.
        opened = _STARTS_WITH_TAG.match(first_words(self.prompt_ids([_QUESTION])[0]))
        if opened:
            self._append(opened[0] + _end_of_reasoning(opened[0]))

    def _apply(self, chats: list[Any], **options: bool) -> Any:
        try:
            return self._tokenizer.apply_chat_template(
                chats, chat_template=self._template, enable_thinking=False, **options
            )
        except (TemplateError, TypeError) as error:  # A template's own message could quote the text.
            raise DpsizeError(
                f"The chat template of '{self._model_name}' fails on plain text ({type(error).__name__}). "
                "Choose another 'model'."
            ) from None

    def _append(self, text: str) -> None:
        """End every prompt with this text. As a part of the template, it is tokenised with the rest."""
        self._template += "{{ " + json.dumps(text, ensure_ascii=False) + " }}"

    def _asked(self) -> str:
        """Return the whole prompt for the fixed question."""
        chat = [{"role": "user", "content": _QUESTION}]
        asked = self._apply(chat, add_generation_prompt=True, tokenize=False)
        if _QUESTION not in asked:
            raise DpsizeError(
                f"The chat template of '{self._model_name}' leaves out plain text. Choose another 'model'."
            )
        return asked

    def _lead_to_answer(self) -> str:
        """Return the markers that a finished chat has between the prompt and the answer."""
        asked = self._asked()
        chat = [{"role": "user", "content": _QUESTION}, {"role": "assistant", "content": _ANSWER}]
        before_answer, answer, _ = self._apply(chat, tokenize=False).partition(_ANSWER)
        if not answer or not before_answer.startswith(asked):
            return ""
        lead = before_answer.removeprefix(asked)
        return "" if lead.isspace() else lead  # A mere space belongs to the answer's first token.

    def prompt_ids(self, prompts: Sequence[str]) -> list[list[int]]:
        """Return the tokens of a chat for each prompt, in which it is the user's turn."""
        chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
        return self._apply(chats, add_generation_prompt=True, return_dict=True)["input_ids"]
