import hmac
import json
import time

import httpx2

from codeact_app.monty.errors import ToolError
from codeact_app.notifications.notice import Notice, Undelivered
from codeact_app.tools import transport


async def send(url: str, secret: str, notice: Notice) -> None:
    facts = {
        "id": notice.id,
        "event": notice.event,
        "text": notice.headline,
        "url": notice.url,
        **notice.facts,
    }
    body, timestamp = json.dumps(facts).encode(), str(int(time.time()))
    signature = hmac.digest(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hex()
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "codeact-dashboard",
        "CodeAct-Timestamp": timestamp,
        "CodeAct-Signature": f"sha256={signature}",
    }
    try:
        # The tools' transport refuses private addresses, and follows no redirect.
        response = await transport.shared().handle_async_request(
            httpx2.Request("POST", url, headers=headers, content=body)
        )
        await response.aclose()
    except ToolError as error:
        raise Undelivered(str(error)) from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Undelivered(f"It could not be reached: {str(error) or type(error).__name__}.") from None
    if not response.is_success:
        raise Undelivered(f"It answered {response.status_code} {response.reason_phrase}.")
