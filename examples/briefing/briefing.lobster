name: market-briefing
description: Collects quotes with their sources, and delivers a briefing once a person has approved it.

args:
  out: { default: briefings, description: The folder that receives the briefing }
  feed: { description: The URL of your quotes instead of the made-up sample }
  key-file: { description: A file with the feed's bearer token }
  browser: { description: A browser command that must work if your collector drives one }
  alert-channel: { description: The channel that failure alerts go to }
  model: { description: The PROVIDER/MODEL that writes a summary }

steps:
  - id: preflight
    run: node "$HEADWAY_PIPELINE_DIR/preflight.mjs"
    timeout_ms: 60000
    idempotent: true

  - id: collect
    run: node "$HEADWAY_PIPELINE_DIR/collect.mjs"
    timeout_ms: 60000
    retry: { max: 3, backoff: exponential }
    idempotent: true

  # On the Tuesday after a long weekend, Friday's close is the latest.
  - id: fresh
    pipeline: provenance.check --max-age 4d
    stdin: $collect.json
    idempotent: true

  - id: summarise
    when: $preflight.json.hasModel
    pipeline: >-
      llm.invoke --model "${model}" --keep-provenance
      --prompt "Summarise these quotes in at most three points, each with its text and source."
      --output-schema '{"type": "array", "minItems": 1, "maxItems": 3, "items": {"type": "object",
      "required": ["text", "sourceUrl", "retrievedAt", "asOf"], "properties": {"text": {"type": "string"}}}}'
    stdin: $fresh.json
    idempotent: true

  - id: draft
    run: node "$HEADWAY_PIPELINE_DIR/compose.mjs"
    stdin: $fresh.json
    env: { SUMMARY: $summarise.json.output.data }
    approval: Deliver this briefing?
    idempotent: true

  - id: deliver
    when: $draft.approved
    run: sh "$HEADWAY_PIPELINE_DIR/deliver.sh" "$LOBSTER_ARG_OUT"
    stdin: $draft.stdout
    idempotent: true
