site_name: zsl
site_description: Classifiers and regressors for unseen classes and tasks, from their descriptions alone
use_directory_urls: false

theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

nav:
  - Start and install: index.md
  - Guides:
      - Sort and classify photographs: guides/photographs.md
      - Predict and optimise a process: guides/process-runs.md
      - Run experiments: guides/experiments.md
  - Methods:
      - Classifiers from text: methods/classifiers.md
      - Learning from labelled and unlabelled images: methods/evidence.md
      - Regressors from conditions: methods/regressors.md
      - Results: methods/results.md
  - Reference:
      - Commands: reference/commands.md
      - Data formats: reference/data.md
      - Backbones and features: reference/backbones.md
      - Saved models: reference/saved-models.md
      - Speed and memory: reference/performance.md
      - Python API: reference/api.md
  - Development:
      - Architecture: architecture.md

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: { warnings: false }
            filters: ["!^_", "!^(for_saving|after_loading)$"]
            heading_level: 3
            merge_init_into_class: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
