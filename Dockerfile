FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/toolpin && /opt/toolpin/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
COPY --from=build /opt/toolpin /opt/toolpin
RUN useradd --uid 10001 --create-home toolpin && install --directory --owner toolpin /data
USER 10001
WORKDIR /data
VOLUME /data
# Off loopback, toolpin starts only with TOOLPIN_INGEST_TOKEN and TOOLPIN_READ_TOKEN set.
ENV PATH=/opt/toolpin/bin:$PATH TOOLPIN_HOST=0.0.0.0 TOOLPIN_PORT=8741 PYTHONUNBUFFERED=1
EXPOSE 8741
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import os, urllib.request; urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f\"http://127.0.0.1:{os.environ['TOOLPIN_PORT']}/healthz\")"]
ENTRYPOINT ["toolpin"]
CMD ["serve"]
