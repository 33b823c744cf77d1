site_name: Truck fusion
site_dir: out/manual
# So that the built pages also open straight from the disk.
use_directory_urls: false

theme:
  name: readthedocs
  # It would be loaded from the network. Pygments colours the code instead.
  highlightjs: false
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences

hooks: [scripts/lib/manual.py]
watch: [src/fusion_core/fusion_core]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src/fusion_core]
          options:
            filters: public
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Where to begin: index.md
  - Guides:
      - try.md
      - tutorial.md
      - truck.md
      - validate.md
      - looking.md
      - ros.md
  - Writing functions:
      - plugins.md
      - data.md
      - testing.md
      - running.md
  - Connecting a truck:
      - safety.md
      - profiles.md
      - sensors.md
      - can.md
      - j1939.md
      - frames.md
      - actuators.md
      - rtmaps.md
      - adapters.md
  - Validating:
      - scenarios.md
      - criteria.md
      - openscenario.md
      - simulator.md
      - evaluating.md
      - python.md
  - Working with runs:
      - commands.md
      - viewing.md
      - conditions.md
      - exact.md
      - recordings.md
      - can_logs.md
      - tables.md
      - store.md
  - Bundled plugins:
      - localization.md
      - object_tracker.md
      - free_space.md
      - functions.md
  - Reference:
      - glossary.md
      - install.md
      - reference/roles.md
      - reference/plugins.md
      - reference/fusion_core.md
      - reference/testing.md
      - reference/api.md
      - reference/adapters.md
      - architecture.md
      - scores.md
      - performance.md
