- id: admission-validate
  name: admission validate
  description: Check resource files as one batch. Give their files or folders as args.
  entry: admission validate
  language: python
  additional_dependencies: [".[kubernetes]"]
  # A reference may lead to a file that the commit leaves alone, and pre-commit does not list deleted files.
  pass_filenames: false
  always_run: true
