import smtplib
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend
from django.core.mail.message import sanitize_address
from django.utils.encoding import force_str

from codeact_app.notifications.notice import Notice, Undelivered

NO_SERVER = "No mail server is set. Start the server with CODEACT_EMAIL_URL and CODEACT_EMAIL_FROM."


def send(to: list[str], notice: Notice) -> None:
    if not settings.CODEACT_SMTP:
        raise Undelivered(NO_SERVER)
    asker = f"\nThe run was started by {notice.facts['requester']}." if notice.facts else ""
    message = EmailMessage(
        subject=notice.headline,
        body=f"{notice.headline}.{asker}\n{notice.detail}\n\n{notice.url}\n",
        from_email=settings.CODEACT_EMAIL_FROM,
        to=to,
        headers={"Auto-Submitted": "auto-generated"},  # Keeps out-of-office replies away.
    )
    try:
        refused = _hand_over(message, settings.CODEACT_SMTP)
    except smtplib.SMTPRecipientsRefused as error:
        refused = error.recipients
    except (OSError, ValueError) as error:
        said = (
            _reply(error.smtp_code, error.smtp_error)
            if isinstance(error, smtplib.SMTPResponseException)
            else error
        )
        raise Undelivered(
            f"The mail server {settings.CODEACT_SMTP['host']} did not take it: {said}"
        ) from None
    if refused:
        named = "; ".join(f"{address} ({_reply(*reply)})" for address, reply in refused.items())
        others = " The others got it." if len(refused) < len(to) else ""
        owed = [each for each in to if sanitize_address(each, "utf-8") in refused]
        raise Undelivered(f"The mail server refused {named}.{others}", owed)


def _hand_over(message: Any, server: dict[str, Any]) -> dict[str, tuple[int, bytes]]:
    """Returns the refused addresses, which Django's own `send` drops unless all were refused."""
    sender, *to = (sanitize_address(each, "utf-8") for each in (message.from_email, *message.to))
    backend: Any = EmailBackend(**server, timeout=10)
    with backend:
        return backend.connection.sendmail(sender, to, message.message().as_bytes(linesep="\r\n"))


def _reply(code: int, text: bytes | str) -> str:
    return f"{code} {force_str(text, errors='replace')}"
