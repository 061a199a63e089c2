# qalab with its pinned dependencies, Chromium and bubblewrap, for runs and for workers.
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap chromium git \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md LICENSE /opt/qalab/
COPY src /opt/qalab/src
RUN pip install --no-cache-dir --constraint /opt/qalab/constraints.txt "/opt/qalab[all]" \
    && useradd --create-home qalab \
    && install --directory --owner qalab /suite /home/qalab/.cache

USER qalab
WORKDIR /suite
ENTRYPOINT ["qalab"]
CMD ["--help"]
