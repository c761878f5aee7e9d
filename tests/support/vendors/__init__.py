"""Strict stand-ins for real services. Each streams its vendor's dialect, and refuses what the vendor refuses.

None was checked against the live service. Each names its sources: a "recording" is one of pydantic-ai's, in
its tests/models/cassettes, and OWNER/NAME#N is an issue or a pull request on GitHub. Where the sources differ
by model or by date, a stand-in takes the stricter side. Give a turn `reasoning="encrypted"` to have it think.
"""

from tests.support.vendors.anthropic import Anthropic
from tests.support.vendors.hosted_chat import DeepSeek, Gemini, Mistral, OpenRouter, Snowflake
from tests.support.vendors.local_chat import Ollama, Vllm
from tests.support.vendors.responses import AzureOpenAI, Foundry, OpenAI

VENDORS = [OpenAI, Foundry, AzureOpenAI, Anthropic]
VENDORS += [DeepSeek, Gemini, OpenRouter, Mistral, Snowflake, Ollama, Vllm]
