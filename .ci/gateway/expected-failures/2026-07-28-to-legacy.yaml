server:
  # A server of the earlier era has no -32021. It is told that the client cannot be asked, and fails the call itself.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  # The scenario wants the key that the fixture gave its question, which the earlier era does not send.
  - input-required-result-basic-elicitation:sep-2322-elicitation-incomplete
  # The gateway does not offer such a server the client's roots.
  - input-required-result-basic-list-roots:sep-2322-list-roots-incomplete
  - input-required-result-multiple-input-requests:sep-2322-multiple-inputs-incomplete
