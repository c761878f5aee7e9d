"""The servers that people run themselves."""

import re

from tests.support.vendors.base import ChatVendor, chunk, turns


class Ollama(ChatVendor):
    """It refuses little, and silently ignores the rest: here that counts as a fault. Sources:

    - Its openai/openai.go, and its pages on OpenAI compatibility and on context length.
    - anomalyco/opencode#46061, for the form of its thinking.
    """

    context = 32_768

    def thinking(self):
        return [chunk(content="", reasoning=part) for part in ("Think", "ing.")]

    def ending(self, reason, usage):
        read, written = min(usage["prompt_tokens"], self.context), usage["completion_tokens"]
        return super().ending(reason, usage | {"prompt_tokens": read, "total_tokens": read + written})

    def faults(self, request):
        if "max_completion_tokens" in request.body or any("name" in turn for turn in turns(request)):
            yield "A field that Ollama does not read."


class Vllm(ChatVendor):
    """With no reasoning parser, and a chat template that wants roles to alternate. Sources:

    - Its chat_completion/protocol.py.
    - vllm-project/vllm#6862, for the refusal and its form, and mistralai/mistral-vibe#1006: calls and their
      results are left out of the alternation.
    """

    def thinking(self):
        return [chunk(content=part) for part in ("<th", "ink>\nThink", "ing.\n</thi", "nk>\n", "\n")]

    def error_body(self, reply):
        return {"object": "error", "message": reply.text, "type": "BadRequestError", "code": reply.status}

    def faults(self, request):
        said = [
            each for each in request.body["messages"] if each["role"] != "tool" and "tool_calls" not in each
        ]
        if not re.fullmatch("s?(ua)*u", "".join(each["role"][0] for each in said)):
            yield "After the optional system message, conversation roles must alternate."
