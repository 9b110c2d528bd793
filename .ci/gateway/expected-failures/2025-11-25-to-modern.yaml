server:
  # Both are optional, and serve only to resume a broken stream. The gateway keeps no events to replay.
  - server-sse-polling:server-sse-priming-event
  - server-sse-polling:server-sse-retry-field
  # The gateway speaks to a server in its client's era. This server keeps no session for such a client, and so asks it
  # nothing. These fail in the same way with no gateway.
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
