site_name: linmod
site_description: R's lm() for Python
use_directory_urls: false  # So that the built manual can be read from a folder.
exclude_docs: "*.py"

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start: index.md
  - Learn:
      - tutorial.md
      - recipes.md
      - from-r.md
      - from-statsmodels.md
  - Look up:
      - formulas.md
      - files.md
      - comparing.md
      - means.md
      - effects.md
      - standard-errors.md
      - panels.md
      - many-models.md
      - diagnostics.md
      - explaining.md
      - plots.md
      - tables.md
      - command-line.md
      - saved-models.md
      - differences.md
      - api.md
  - How it works:
      - accuracy.md
      - performance.md
      - scale.md
      - architecture.md
