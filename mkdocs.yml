site_name: pgm_tan
theme: readthedocs
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - choosing.md
  - tables.md
  - files.md
  - asking.md
  - pgmpy.md
  - evaluation.md
  - auc.md
  - decisions.md
  - command-line.md
  - serving.md
  - scale.md
  - methods.md
  - paper.md
  - accuracy.md
  - speed.md
  - model-file.md
  - architecture.md
  - api.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
