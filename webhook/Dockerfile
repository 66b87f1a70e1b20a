# Build from the repository's root: docker build -f webhook/Dockerfile -t chartlint .
FROM python:3.11-slim AS build
COPY pyproject.toml README.md LICENSE NOTICE /source/
COPY chartlint /source/chartlint
COPY rules /source/rules
RUN python -m venv /opt/chartlint
RUN /opt/chartlint/bin/pip install --no-cache-dir "/source[webhook]"

FROM python:3.11-slim
COPY --from=build /opt/chartlint /opt/chartlint
# Nothing is written, so the root can be read-only.
ENV PYTHONDONTWRITEBYTECODE=1
# With one malloc arena for each thread, each would keep the memory of the largest release that the thread has seen.
ENV MALLOC_ARENA_MAX=2
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["/opt/chartlint/bin/chartlint"]
CMD ["serve", "--host=0.0.0.0", "--tls-cert=/tls/tls.crt", "--tls-key=/tls/tls.key"]
