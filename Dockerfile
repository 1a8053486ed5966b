FROM python:3.11-slim-bookworm

# Torch would compile a few CUDA operations as it runs, and this image has no compiler.
ENV TORCH_DISABLE_NATIVE_JIT=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PYTHONUNBUFFERED=1 \
    PROBESERVE_DATA_DIR=/data \
    HF_HOME=/models

WORKDIR /src
# Torch is most of the image, so it has a layer that outlives changes to the source.
COPY constraints.txt ./
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --constraint constraints.txt torch
COPY . .
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --constraint constraints.txt . \
    && useradd --uid 10001 --create-home probeserve \
    && install -d -o probeserve /data /models

USER 10001
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["probeserve"]
CMD ["serve", "--host", "0.0.0.0"]
