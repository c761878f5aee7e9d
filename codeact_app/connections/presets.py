"""Starting points for a new connection, as the keys of its table."""

from typing import Any, NamedTuple

from codeact_app.connections.kinds import KINDS
from codeact_app.models import Connection

Kind = Connection.Kind


class Preset(NamedTuple):
    label: str
    table: dict[str, Any]
    hint: str = ""


def _chat(endpoint: str, **more: Any) -> dict[str, Any]:
    return {"kind": Kind.OPENAI_CHAT, "endpoint": endpoint, **more}


def _azure(label: str, kind: str) -> Preset:
    hint = f"The endpoint looks like {KINDS[kind].example_endpoint}. The model is your deployment's name."
    return Preset(label, {"kind": kind, "credential": KINDS[kind].credentials[0]}, hint)


_LOCAL = 32_768
PRESETS = {
    "foundry": _azure("Microsoft Foundry", Kind.FOUNDRY),
    "azure-openai": _azure("Azure OpenAI", Kind.AZURE_OPENAI),
    "openai": Preset("OpenAI", {"kind": Kind.OPENAI, "endpoint": "https://api.openai.com/v1"}),
    "anthropic": Preset(
        "Anthropic",
        {"kind": Kind.ANTHROPIC, "endpoint": "https://api.anthropic.com", "context_tokens": 200_000},
        "Requests use prompt caching. Enter the cached input price too, or costs will be overstated.",
    ),
    "gemini": Preset("Google Gemini", _chat("https://generativelanguage.googleapis.com/v1beta/openai")),
    "deepseek": Preset("DeepSeek", _chat("https://api.deepseek.com", sees_images=False)),
    "mistral": Preset("Mistral", _chat("https://api.mistral.ai/v1")),
    "openrouter": Preset("OpenRouter", _chat("https://openrouter.ai/api/v1")),
    "ollama": Preset(
        "Ollama",
        _chat("http://localhost:11434/v1", context_tokens=_LOCAL),
        f"Start Ollama with OLLAMA_CONTEXT_LENGTH={_LOCAL}. By default it may keep only 4,096 tokens, "
        "and drop the rest silently.",
    ),
    "vllm": Preset(
        "vLLM",
        _chat("http://localhost:8000/v1", context_tokens=_LOCAL),
        "Start vLLM with --enable-auto-tool-choice and the model's --tool-call-parser.",
    ),
    "llama-cpp": Preset(
        "llama.cpp",
        _chat("http://localhost:8080/v1", context_tokens=_LOCAL),
        f"Start llama-server with --jinja and -c {_LOCAL}.",
    ),
    "lm-studio": Preset(
        "LM Studio",
        _chat("http://localhost:1234/v1", context_tokens=_LOCAL),
        f"Load the model with a context length of {_LOCAL}.",
    ),
}
