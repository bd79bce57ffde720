# From the repository's root: docker build --file docker/Dockerfile --tag colonnade .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/colonnade \
    && /opt/colonnade/bin/pip install --no-cache-dir --constraint constraints.txt ".[cluster]" \
    && /opt/colonnade/bin/pip uninstall --yes pip setuptools \
    && rm -r /opt/colonnade/lib/python*/site-packages/numba/tests /opt/colonnade/lib/python*/site-packages/scipy/*/tests

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --home-dir /data --no-log-init colonnade \
    && install -d -o colonnade -g colonnade -m 700 /data
COPY --from=build /opt/colonnade /opt/colonnade
# The installed files are read-only, so compiled kernels and the font list are kept in the volume.
ENV PATH=/opt/colonnade/bin:$PATH \
    COLONNADE_HOST=0.0.0.0 \
    COLONNADE_PORT=8000 \
    COLONNADE_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/cache/numba \
    MPLCONFIGDIR=/data/cache/matplotlib
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import httpx, os; httpx.get(f'http://127.0.0.1:{os.environ[\"COLONNADE_PORT\"]}/healthz', trust_env=False).raise_for_status()"]
ENTRYPOINT ["colonnade"]
CMD ["serve"]
