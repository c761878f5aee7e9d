"""Prometheus metrics. They are read from the database when scraped, so runs pay nothing for them."""

import shutil
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Count, Min, QuerySet, Sum
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, generate_latest
from prometheus_client.core import GaugeMetricFamily

from codeact_app.models import Approval, Run
from codeact_app.runtime import dispatch

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4


def exposition() -> bytes:
    """The installation's figures, then this process's."""
    return generate_latest(_Installation()) + generate_latest(REGISTRY)


class _Installation:
    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield _by_status("runs", "Stored runs.", Run.objects.all(), Run.Status.values)
        yield _by_status("approvals", "Stored approvals.", Approval.objects.all(), Approval.Status.values)
        queued = Run.objects.filter(status=Run.Status.QUEUED).aggregate(at=Min("status_at"))
        yield _age("oldest_queued_run_seconds", "The longest wait for a worker.", queued["at"])
        pending = Approval.objects.filter(status=Approval.Status.PENDING).aggregate(at=Min("created_at"))
        yield _age("oldest_pending_approval_seconds", "The longest wait for a decision.", pending["at"])
        tokens = Run.objects.aggregate(
            input=Sum("input_tokens", default=0), output=Sum("output_tokens", default=0)
        )
        yield _labelled("tokens", "Model tokens used by the stored runs.", "direction", tokens)
        free = shutil.disk_usage(settings.CODEACT_DATA_DIR).free
        yield GaugeMetricFamily("codeact_data_free_bytes", "Free space for the data folder.", free)
        workers = dispatch.current().live_workers()
        yield GaugeMetricFamily("codeact_workers", "Live processes that run agents.", workers)


def _by_status(name: str, meaning: str, rows: QuerySet[Any], statuses: list[str]) -> GaugeMetricFamily:
    counts = dict(rows.order_by().values_list("status").annotate(Count("status")))
    return _labelled(name, meaning, "status", dict.fromkeys(statuses, 0) | counts)


def _labelled(name: str, meaning: str, label: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"codeact_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


def _age(name: str, meaning: str, since: datetime | None) -> GaugeMetricFamily:
    return GaugeMetricFamily(
        f"codeact_{name}", meaning, (timezone.now() - since).total_seconds() if since else 0
    )
