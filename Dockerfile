FROM python:3.13-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/codeact \
 && /opt/codeact/bin/pip install --no-cache-dir --constraint constraints.txt ".[cluster,tracing]"

FROM python:3.13-slim
# `codeact backup` runs pg_dump.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends postgresql-client \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 10001 codeact \
 && install --directory --owner codeact --mode 700 /data
COPY --from=build /opt/codeact /opt/codeact
ENV PATH=/opt/codeact/bin:$PATH CODEACT_DATA_DIR=/data PYTHONUNBUFFERED=1
USER codeact
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["codeact"]
CMD ["serve", "--host", "0.0.0.0"]
