"""Logging to the script's output, with one format for all loggers."""

from datetime import datetime
from typing import Any

from codeact_app.monty.compat.sandbox.errors import being_handled

NOTSET, DEBUG, INFO, WARNING, ERROR, CRITICAL = range(0, 60, 10)
_NAMES = {DEBUG: "DEBUG", INFO: "INFO", WARNING: "WARNING", ERROR: "ERROR", CRITICAL: "CRITICAL"}
_settings: dict[str, Any] = {}


class Logger:
    def __init__(self, name: str, level: int = NOTSET) -> None:
        self.name, self.level = name, level

    def setLevel(self, level: Any) -> None:
        self.level = {name: number for number, name in _NAMES.items()}.get(level, level)

    def log(self, level: int, msg: Any, *args: Any, exc_info: Any = None) -> None:
        if level < (self.level or _loggers["root"].level):
            return
        now, dates = datetime.now(), _settings.get("datefmt")
        record = {
            "asctime": now.strftime(dates)
            if dates
            else f"{now:%Y-%m-%d %H:%M:%S},{now.microsecond // 1000:03}",
            "levelname": _NAMES.get(level, f"Level {level}"),
            "levelno": level,
            "message": str(msg) % args if args else str(msg),
            "name": self.name,
        }
        print(_settings.get("format", "%(message)s") % record)
        if exc_info and (error := being_handled()):
            print(f"{type(error).__name__}: {error}")

    def debug(self, *message: Any, **options: Any) -> None:
        self.log(DEBUG, *message, **options)

    def info(self, *message: Any, **options: Any) -> None:
        self.log(INFO, *message, **options)

    def warning(self, *message: Any, **options: Any) -> None:
        self.log(WARNING, *message, **options)

    def error(self, *message: Any, **options: Any) -> None:
        self.log(ERROR, *message, **options)

    def critical(self, *message: Any, **options: Any) -> None:
        self.log(CRITICAL, *message, **options)

    def exception(self, *message: Any) -> None:
        self.log(ERROR, *message, exc_info=True)


_loggers = {"root": Logger("root", WARNING)}


def getLogger(name: str | None = None) -> Logger:
    return _loggers.setdefault(name or "root", Logger(name or "root"))


def basicConfig(
    *,
    level: Any = None,
    format: str = "%(levelname)s:%(name)s:%(message)s",
    datefmt: Any = None,
    stream: Any = None,
    force: bool = False,
) -> None:
    if force or not _settings:
        _settings.update(format=format, datefmt=datefmt)
        if level is not None:
            getLogger().setLevel(level)


def _at_root(method: Any) -> Any:
    def log(*message: Any, **options: Any) -> None:
        basicConfig()
        method(getLogger(), *message, **options)

    return log


debug, info, warning = map(_at_root, [Logger.debug, Logger.info, Logger.warning])
error, critical, exception = map(_at_root, [Logger.error, Logger.critical, Logger.exception])
