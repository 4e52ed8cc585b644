"""All that a model had been told by some step, by anyone but itself."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tools_app.findings import wording
from tools_app.findings.failures import has_failed
from tools_app.findings.grounding import Evidence
from tools_app.findings.lookup import LazySearch
from tools_app.loop.log import Log
from tools_app.loop.masking import Mask
from tools_app.loop.steps import (
    Context,
    FinalAnswer,
    ModelResponse,
    Request,
    Step,
    StrayResult,
    ToolCall,
    ToolResult,
    UserMessage,
    pictures_in,
)
from tools_app.schema.strict_json import dumps

# Gives the steps of some kinds from the turns before a log.
History = Callable[[Sequence[str]], list[Step]]

ANSWERS_RECALLED = 5
_KINDS = (
    "user_message",
    "context",
    "request",
    "model_response",
    "tool_call",
    "tool_result",
    "stray_result",
    "final_answer",
)


@dataclass
class _Facts:
    has_results: bool = False
    is_partly_unseen: bool = False
    tools: set[str] = field(default_factory=set)
    answers: deque[str] = field(default_factory=lambda: deque(maxlen=ANSWERS_RECALLED))

    def add(self, step: Step) -> None:
        self.is_partly_unseen |= bool(unseen_in(step) or pictures_in([step]))
        match step:
            case ToolResult() | StrayResult():
                self.has_results = True
            case ModelResponse() if step.vendor_tools:
                self.has_results = True
            case ToolCall():
                self.tools.add(step.name)
            case FinalAnswer():
                self.answers.append(step.text)


class _Prompts:
    """The system prompts so far. One that has the time in it differs in every request, but only in a sentence."""

    def __init__(self) -> None:
        self._sentences: set[str] = set()

    def new_in(self, prompt: str) -> str:
        """Returns the sentences that no earlier prompt had, if those are few, or else the whole prompt."""
        sentences = prompt.replace(". ", ".\n").split("\n")
        new = [each for each in sentences if each not in self._sentences]
        self._sentences.update(new)
        return "\n".join(new) if len(new) < len(sentences) / 10 else prompt


class Given:
    """Collects what the model was given up to a step, for checking its answers against.

    Earlier turns are costly to read, so they are asked for only when the later ones leave a doubt.
    """

    def __init__(self, log: Log, mask: Mask, history: History) -> None:
        self._log, self._mask, self._history = log, mask, history
        self._so_far = _Facts()
        self._texts: list[str] = []
        self._question = ""
        self._prompts = _Prompts()
        self.evidence = Evidence(lambda: [*self._earlier_texts, *self._definitions])
        self._stems = LazySearch(wording.stems, self._texts, lambda: self._earlier_texts)
        if log.steps and (setup := log.setup_before(log.steps[0].seq)):
            self._tell(self._prompts.new_in(setup.system))

    def add(self, step: Step) -> None:
        self._so_far.add(step)
        if isinstance(step, UserMessage):
            # A question's own words do not answer it, so they join the rest only with the next one.
            self._texts.append(self._question)
            self._question = step.text
            self.evidence.add(step.text)
        elif text := _text_in(step, self._prompts):
            self._tell(text)
        if isinstance(step, ToolResult) and _has_worked(call := self._log.calls[step.call].step, step):
            self._tell(call.raw_arguments)

    def has_word(self, stem: str) -> bool:
        return stem in self._stems

    def has_results(self) -> bool:
        return self._so_far.has_results or self._before.has_results

    def is_partly_unseen(self) -> bool:
        return self._so_far.is_partly_unseen or self._before.is_partly_unseen

    def tools_called(self) -> set[str]:
        return self._so_far.tools | self._before.tools

    def latest_answers(self) -> list[str]:
        return [*self._before.answers, *self._so_far.answers][-ANSWERS_RECALLED:]

    def latest_texts(self) -> Iterator[str]:
        yield from reversed(self._texts)
        yield from self._earlier_texts

    def _tell(self, text: str) -> None:
        self._texts.append(text)
        self.evidence.add(text)

    @cached_property
    def _before(self) -> _Facts:
        facts = _Facts()
        for step in self._earlier:
            facts.add(step)
        return facts

    @cached_property
    def _earlier(self) -> list[Step]:
        return self._history(_KINDS)

    @cached_property
    def _earlier_texts(self) -> list[str]:
        results = {step.call: step for step in self._earlier if isinstance(step, ToolResult)}
        prompts = _Prompts()
        texts = (
            step.raw_arguments
            if isinstance(step, ToolCall) and _has_worked(step, results.get(step.call))
            else _text_in(step, prompts)
            for step in reversed(self._earlier)
        )
        distinct = dict.fromkeys(texts)
        return list(map(self._mask.text, distinct) if self._mask.values else distinct)

    @cached_property
    def _definitions(self) -> list[str]:
        tools = {id(tool): tool for setup in self._log.setups.values() for tool in setup.tools}.values()
        return list(dict.fromkeys(f"{tool.description} {dumps(tool.parameters)}" for tool in tools))


def unseen_in(step: Step) -> str:
    """Names something that the model was given at this step and that the log does not hold, if there is any."""
    if isinstance(step, ModelResponse):
        return next(
            (f"what the vendor’s {each.name} found" for each in step.vendor_tools if each.is_opaque), ""
        )
    return step.unseen[0] if isinstance(step, Request) and step.unseen else ""


def _has_worked(call: ToolCall, result: ToolResult | None) -> bool:
    return bool(result and not result.error and not has_failed(result, call.name))


def _text_in(step: Step, prompts: _Prompts) -> str:
    if isinstance(step, Context):
        return "\n".join(step.texts)
    if isinstance(step, ModelResponse):
        return "\n".join(each.record for each in step.vendor_tools)
    if isinstance(step, Request):
        return prompts.new_in(step.setup.system) if step.setup else ""
    if isinstance(step, ToolResult | StrayResult):
        return step.content
    if isinstance(step, ToolCall):
        return step.name
    return step.text if isinstance(step, UserMessage) else ""
