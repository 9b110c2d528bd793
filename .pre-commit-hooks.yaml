- id: aontu-fmt
  name: aontu fmt
  description: Fails if a document is not in the standard form.
  entry: aontu fmt --check
  language: system
  files: (?i)\.(aon|aontu)$

- id: aontu-check
  name: aontu check
  description: Fails if a registry would not start. Give the registry as the last of `args`.
  entry: aontu check
  args: [registry.aon]
  language: system
  files: (?i)\.(aon|aontu)$
  pass_filenames: false

- id: aontu-vet
  name: aontu vet
  description: Checks data files. Give the schema as the last of `args`, and the data as `files`.
  entry: aontu vet --aon-schema
  language: system
  files: (?i)\.(json|jsonl|ndjson|ya?ml|toml)$
