site_name: admission
site_description: The write path for a Python control plane
theme:
  name: readthedocs
  navigation_depth: 2
hooks: [docs/mkdocs_hooks.py]  # it also makes the navigation, from docs/README.md
exclude_docs: |
  /examples/
  /mkdocs_hooks.py
  __pycache__/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
