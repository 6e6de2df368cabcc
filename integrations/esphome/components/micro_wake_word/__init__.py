"""Stands in for ESPHome's component of this name, the only one whose words `voice_assistant` lists.

It is spikewake under another name, so that a package's own block and actions need not be copied and renamed.
"""

from esphome.components import spikewake

MicroWakeWord = spikewake.Detector

AUTO_LOAD = ["spikewake"]
CONFIG_SCHEMA = spikewake.block_schema(other="spikewake")
FINAL_VALIDATE_SCHEMA = spikewake.FINAL_VALIDATE_SCHEMA
to_code = spikewake.to_code

spikewake.register_actions("micro_wake_word")
