site_name: pgm_tan
theme: readthedocs
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - choosing.md
  - Predict: [tables.md, files.md, warnings.md, evaluation.md, auc.md, decisions.md, scale.md]
  - Question: [asking.md, pgmpy.md]
  - Hand over: [scorecard.md, serving.md, model-file.md]
  - Evidence: [accuracy.md, speed.md, paper.md]
  - Reference: [command-line.md, methods.md, architecture.md, api.md]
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
