"""Brings in ESPHome's own `ota`, with no open port. The microphone tells its listeners of an update."""

import esphome.config_validation as cv

CONFIG_SCHEMA = cv.Schema({})
