"""The services that have the Responses API."""

from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from tests.support.vendors.base import Restyling, unknown_keys


def _holds(sequence, part):
    return any(sequence[start : start + len(part)] == part for start in range(len(sequence)))


class OpenAI(Restyling):
    """Sources:

    - The SDK's `ResponseCreateParamsStreaming` for the fields, and `ResponseOutputMessage` for `phase`.
    - The recording test_openai_responses_stream, for the events.
    - can1357/oh-my-pi#50: with `store=false`, reasoning that is only an id is not found.
    - NousResearch/hermes-agent#23450: a model that does not reason refuses to encrypt its reasoning.

    Stricter than the service, it refuses any turn that does not come back whole.
    """

    kind = "openai"
    reasons = True

    def restyle(self, event, reply, request):
        for item in [event.get("item", {}), *event.get("response", {}).get("output", ())]:
            if item.get("type") == "message":
                item["phase"] = "commentary" if reply.scripts else "final_answer"
        if event["type"] == "response.completed" and reply.scripts:
            self.issued[event["response"]["output"][-1]["call_id"]] = event["response"]["output"]

    def faults(self, request):
        for key in unknown_keys(request.body, ResponseCreateParamsStreaming.__annotations__):
            yield f"Unknown parameter: '{key}'."
        if "reasoning.encrypted_content" in request.body.get("include", ()) and not self.reasons:
            yield "Encrypted content is not supported with this model."
        for item in request.body["input"]:
            issued = self.issued.get(item.get("call_id"))
            if issued and not _holds(request.body["input"], issued):
                yield f"Item {item['call_id']} was provided without the items that came with it."


class Foundry(OpenAI):
    """Azure's function-calling guide states the limit. No report shows it enforced on this API."""

    kind = "foundry"

    def faults(self, request):
        yield from super().faults(request)
        for number, tool in enumerate(request.body.get("tools", ())):
            if len(tool["description"]) > 1024:
                yield f"Invalid 'tools[{number}].description': string too long. The maximum length is 1024."


class AzureOpenAI(Foundry):
    """As Foundry, at the path of the v1 API."""

    kind = "azure-openai"

    def faults(self, request):
        yield from super().faults(request)
        if request.path != "/openai/v1/responses":
            yield "Resource not found"
