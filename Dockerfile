FROM python:3.11-slim-bookworm AS build

# For NVIDIA GPUs: --build-arg TENSORFLOW='tensorflow[and-cuda]'
ARG TENSORFLOW=tensorflow
WORKDIR /source
COPY . .
RUN python -m venv /opt/neatwork \
    && /opt/neatwork/bin/pip install --no-cache-dir --constraint requirements-dev.txt ".[s3]" "$TENSORFLOW"

FROM python:3.11-slim-bookworm

# LightGBM needs OpenMP.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
# A new named volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --create-home neatwork && install -d -o neatwork -g neatwork /storage
COPY --from=build /opt/neatwork /opt/neatwork
ENV PATH=/opt/neatwork/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/neatwork
EXPOSE 8000
CMD ["neatwork", "serve", "--host", "0.0.0.0", "--no-link"]
