# The Home Assistant add-on. It is built from the folder that holds this file, which must therefore hold the source.
name: spikewake
slug: spikewake
version: "0.2.0.dev0"
description: Wake words on spiking neural networks, over the Wyoming protocol
arch: [aarch64, amd64]
discovery: [wyoming]
watchdog: "tcp://[HOST]:10400"
ingress: true
ingress_port: 10401
panel_icon: mdi:microphone-message
panel_title: Wake words
backup_exclude: ["*/clips"]
map:
  - type: app_config
    path: /models
    read_only: true
ports:
  10400/tcp: null
ports_description:
  10400/tcp: Only for clients outside Home Assistant. It has no authentication
options:
  sensitivity: medium
  size: large
  phrases: []
schema:
  sensitivity: list(low|medium|high)
  size: list(small|large)
  phrases: [str]
