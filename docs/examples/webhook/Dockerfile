# From the top of a clone: docker build -f docs/examples/webhook/Dockerfile -t admission-webhook .
FROM python:3.12-slim

COPY pyproject.toml README.md LICENSE /source/
COPY admission /source/admission
COPY api_types /source/api_types
COPY fault /source/fault
RUN pip install --no-cache-dir '/source[kubernetes,server]'

WORKDIR /app
COPY docs/examples/webhook/queues.py .

# A number, so that the kubelet can tell that it is not root.
USER 65532
ENTRYPOINT ["admission", "webhook"]
