# `spikewake serve`, as a container and as a Home Assistant add-on. See docs/guides/home-assistant.md.
FROM debian:13-slim AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev python3-dev python3-venv
WORKDIR /source
COPY .gitignore CMakeLists.txt LICENSE README.md pyproject.toml ./
COPY extension extension
COPY integrations integrations
COPY runtime runtime
COPY src src
RUN python3 -m venv /opt/spikewake \
    && SPIKEWAKE_KERNELS=OFF /opt/spikewake/bin/pip install --no-cache-dir ".[serve]" \
    && install -m 644 integrations/home-assistant/enter.sh integrations/home-assistant/start.py /opt/spikewake

FROM debian:13-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3 \
    && rm -rf /var/lib/apt/lists/* \
    && mkdir /models
COPY --from=build /opt/spikewake /opt/spikewake
EXPOSE 10400
# It becomes user 10400 before it starts the service.
ENTRYPOINT ["/bin/sh", "/opt/spikewake/enter.sh"]
