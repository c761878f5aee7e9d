import base64

import pytest
from django.core.files.base import ContentFile

from codeact_app.runs import images
from tests.connections.talk import only
from tests.support.desk import data_of
from tests.support.model_server import Reply

PNG = b"\x89PNG\r\n\x1a\n" + b"pixels" * 10
ENCODED = base64.b64encode(PNG).decode()


def photo(name="receipt.png", content=PNG):
    return ContentFile(content, name)


def notices(run):
    return [notice["text"] for notice in data_of(run, "model.notice")]


@pytest.mark.parametrize("fenced_code", [False, True])
async def test_an_image_reaches_the_model_in_each_turn_and_is_stored_once(
    live, connection, server, fenced_code
):
    connection.fenced_code = fenced_code
    connection.save()
    server.script(Reply("A receipt."))
    run = await live.propose("unused", files=[photo("receipt.JPG"), photo("notes.csv", b"a,b")])
    server.script(Reply("Still a receipt."))
    await live.follow_up(run, "unused")
    assert all(ENCODED in str(each.body) and "image/png" in str(each.body) for each in server.requests)
    assert len(server.requests[0].texts("user")) == 1 and notices(run) == []
    assert ENCODED not in str(list(run.messages.values_list("data")))


@only("openai-chat")
async def test_the_person_and_the_model_are_told_once_of_each_image_left_out(live, server, monkeypatch):
    monkeypatch.setattr(images, "MAX_BYTES", 100)
    run = await live.run("print(1)", files=[photo("a.heic", b"ftypheic"), photo("b.png"), photo("c.png")])
    wrong_format, too_large = notices(run)
    assert "/input/a.heic. It is not a PNG" in wrong_format and "/input/c.png. A prompt can show" in too_large
    assert "not shown these images: /input/a.heic, /input/c.png" in server.requests[-1].texts("user")[0]


@only("openai-chat")
async def test_a_model_that_cannot_see_gets_no_image(live, connection, server):
    connection.sees_images = False
    connection.save()
    run = await live.run("print(1)", files=[photo()])
    assert notices(run) == [
        "The model was not shown /input/receipt.png. This agent's model cannot see images."
    ]
    assert ENCODED not in str(server.requests)


@only("openai-chat")
@pytest.mark.parametrize(
    "refusal",
    [
        Reply("unknown variant `image_url`, expected `text`", status=400),
        Reply("No endpoints found that support image input", status=404),
        Reply("image input is not supported - hint: you may need to provide the mmproj", status=500),
    ],
)
async def test_a_run_goes_on_without_an_image_that_the_service_refuses(live, server, refusal):
    server.script(refusal)
    run = await live.run("print(1)", files=[photo()])
    assert run.status == "completed" and refusal.text in notices(run)[0]
    assert [ENCODED in str(request.body) for request in server.requests] == [True, False, False]
