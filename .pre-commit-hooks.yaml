- id: contrastive-lint
  name: contrastive lint
  description: Review rule sets for gaps, overlaps and dead rules, and prove their assertions.
  entry: contrastive lint
  language: python
  # Most CSV, Excel and XML files hold no rules, so a project names those in its own `files`.
  files: \.(rules|dmn|uvl)$
