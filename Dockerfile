# Any glibc image with a shell, libstdc++, and python3 (3.11 or later) with its venv module.
ARG BASE_IMAGE=docker.io/library/python:3.13-slim

FROM ${BASE_IMAGE} AS build
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv==0.14.0
# Bytecode is compiled now, because a read-only root cannot cache it later.
ENV UV_PROJECT_ENVIRONMENT=/opt/a2ing UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_NO_MANAGED_PYTHON=1
WORKDIR /source

# One of the extras in pyproject.toml, such as demo. The service needs none.
ARG EXTRA=""
COPY pyproject.toml uv.lock ./
RUN /opt/uv/bin/uv sync --locked --no-default-groups --no-install-project ${EXTRA:+--extra "$EXTRA"}
COPY README.md ./
COPY service service
RUN /opt/uv/bin/uv sync --locked --no-default-groups --no-editable ${EXTRA:+--extra "$EXTRA"}

FROM ${BASE_IMAGE}
COPY --from=build /opt/a2ing /opt/a2ing
ENV PATH=/opt/a2ing/bin:$PATH PYTHONUNBUFFERED=1
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# A base that lacks a library fails here, and not in a pod.
RUN a2ing serve --help >/dev/null
EXPOSE 8000
ENTRYPOINT ["a2ing"]
CMD ["serve"]
