"""Settings come from the environment; docs/configuration.md lists the variables."""

from dashboard.settings.app import *  # noqa: F403
from dashboard.settings.mail import *  # noqa: F403
from dashboard.settings.operations import *  # noqa: F403
from dashboard.settings.signin import *  # noqa: F403
from dashboard.settings.site import *  # noqa: F403
from dashboard.settings.storage import *  # noqa: F403
