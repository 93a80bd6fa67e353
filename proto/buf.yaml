version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
breaking:
  use:
    # The strictest category, as users compile against the generated names too.
    - FILE
