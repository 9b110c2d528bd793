server:
  # Both are optional, and serve only to resume a broken stream. The gateway keeps no events to replay.
  - server-sse-polling:server-sse-priming-event
  - server-sse-polling:server-sse-retry-field
