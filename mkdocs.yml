site_name: spikewake
site_description: Wake words and keyword spotting on spiking neural networks
site_dir: build/manual

theme:
  name: readthedocs
  highlightjs: false  # it would come from a CDN
  navigation_depth: 2
extra_css: [style.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - mkdocs-click
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_signature_annotations: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]

nav:
  - Home: index.md
  - architecture.md
  - glossary.md
  - Guides:
      - guides/first-word.md
      - guides/training-a-word.md
      - guides/improving.md
      - guides/evaluating.md
      - guides/detecting.md
      - guides/assistant.md
      - guides/home-assistant.md
      - guides/openvoiceos.md
      - guides/browser.md
      - guides/microcontroller.md
      - guides/esphome.md
      - guides/esp-idf.md
      - guides/arduino.md
      - guides/zephyr.md
      - guides/pico.md
      - guides/commands.md
      - guides/languages.md
      - guides/neuromorphic.md
      - guides/pytorch.md
      - guides/pretraining.md
  - Reference:
      - reference/installing.md
      - reference/cli.md
      - reference/python.md
      - reference/recipes.md
      - reference/recipe-keys.md
      - reference/detection.md
      - reference/typed-words.md
      - reference/assistant.md
      - reference/audio-files.md
      - reference/training.md
      - reference/synthesis.md
      - reference/zoo.md
      - reference/evaluation.md
      - reference/wyoming.md
      - reference/esphome.md
      - reference/web-page.md
      - reference/nir.md
      - reference/modules.md
      - reference/runtime.md
      - reference/model-file.md
      - reference/arithmetic.md
      - reference/privacy.md
      - reference/limits.md
  - Results:
      - results/shipped-models.md
      - results/own-words.md
      - results/cost.md
      - results/research.md
