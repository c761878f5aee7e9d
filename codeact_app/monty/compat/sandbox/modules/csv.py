import csv
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host


class Sniffer:
    def sniff(self, sample: str, delimiters: Any = None) -> Any:
        if (found := host("sniff_csv", "sniff", sample, delimiters)) is None:
            raise csv.Error("Could not determine delimiter")
        return type("dialect", (), found)

    def has_header(self, sample: str) -> bool:
        self.sniff(sample)
        return host("sniff_csv", "has_header", sample, None)
