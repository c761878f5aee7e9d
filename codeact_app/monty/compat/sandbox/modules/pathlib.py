from pathlib import Path as _Path

PurePath = PurePosixPath = _Path
