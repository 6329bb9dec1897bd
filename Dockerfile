# docker build -t zsl .
# docker run --rm --gpus all -v "$PWD:/workspace" -v zsl-cache:/cache zsl train +experiment=glyphs
#
# On Linux, torch's wheels carry the CUDA libraries. The host gives the driver, through NVIDIA's container toolkit.
FROM python:3.11-slim

ENV NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    ZSL_CACHE_DIR=/cache/zsl \
    HF_HOME=/cache/huggingface

# In a layer of their own, so that a change to the code does not download them again.
RUN pip install --no-cache-dir torch==2.14.1 torchvision==0.29.1

COPY pyproject.toml README.md /opt/zsl/
COPY configs /opt/zsl/configs
COPY zsl /opt/zsl/zsl
RUN pip install --no-cache-dir "/opt/zsl[export,parquet]"

WORKDIR /workspace
ENTRYPOINT ["zsl"]
CMD ["--help"]
