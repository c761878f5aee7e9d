from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend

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
        connection=EmailBackend(**settings.CODEACT_SMTP, timeout=10),
    )
    try:
        message.send()
    except (OSError, ValueError) as error:
        raise Undelivered(
            f"The mail server {settings.CODEACT_SMTP['host']} did not take it: {error}"
        ) from None
