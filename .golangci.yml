version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - intrange
    - misspell
    - nolintlint
    - unconvert
    - usetesting
  settings:
    errorlint:
      # Only io.EOF itself ends a file. A dropped connection may wrap it, so
      # errors.Is there would turn a failure into a short file.
      comparison: false
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
