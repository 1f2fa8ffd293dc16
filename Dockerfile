# Any glibc image with a shell, libstdc++, and python3 (3.14 or later) with its venv module.
ARG BASE_IMAGE=docker.io/library/python:3.14-slim

FROM ${BASE_IMAGE} AS build
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv==0.14.1
# Bytecode is compiled now, because a read-only root cannot cache it later.
ENV UV_PROJECT_ENVIRONMENT=/opt/a2ing UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_NO_MANAGED_PYTHON=1
WORKDIR /source

# Extras of pyproject.toml, such as text,registry,msk. The service needs none for vectors.
ARG EXTRA=""
# The Hugging Face name of a sentence embedding model to carry, so that no pod downloads it.
ARG ENCODER=""
COPY pyproject.toml uv.lock ./
RUN for extra in $(echo "$EXTRA" | tr , ' ') ${ENCODER:+text}; do echo "--extra=$extra"; done >extras \
    && /opt/uv/bin/uv sync --locked --no-default-groups --no-install-project $(cat extras)
COPY README.md ./
COPY service service
RUN /opt/uv/bin/uv sync --locked --no-default-groups --no-editable $(cat extras)
RUN if [ -n "$ENCODER" ]; then \
      export HF_HOME=/opt/a2ing/models \
      && /opt/a2ing/bin/python -c 'import sys, a2ing.encoders as e; e.load(sys.argv[1])' "$ENCODER" \
      && chmod -R a+rX "$HF_HOME"; \
    fi

FROM ${BASE_IMAGE}
ARG ENCODER=""
COPY --from=build /opt/a2ing /opt/a2ing
ENV PATH=/opt/a2ing/bin:$PATH PYTHONUNBUFFERED=1 HF_HOME=${ENCODER:+/opt/a2ing/models}
# An image that carries no model downloads one to the only place that it may write.
ENV HF_HOME=${HF_HOME:-/tmp/huggingface}
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# A base that lacks a library fails here, and not in a pod.
RUN a2ing serve --help >/dev/null
EXPOSE 8000
ENTRYPOINT ["a2ing"]
CMD ["serve"]
