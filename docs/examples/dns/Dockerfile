# From the top of a clone: docker build -f docs/examples/dns/Dockerfile -t registry.example.com/zones:1 .
FROM python:3.12-slim

COPY pyproject.toml README.md LICENSE /source/
COPY admission /source/admission
COPY api_types /source/api_types
COPY fault /source/fault
RUN pip install --no-cache-dir '/source[kubernetes,server]'

WORKDIR /app
# The same path as in the clone, because the pod gets the --plugin that the manifests were printed with.
COPY docs/examples/dns/zones.py docs/examples/dns/zones.py

# A number, so that the kubelet can tell that it is not root.
USER 65532
ENTRYPOINT ["admission", "webhook"]
