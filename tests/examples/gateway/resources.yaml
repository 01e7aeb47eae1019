_format_version: "1"
provider_keys:
  - display_name: openai
    api_key: ${OPENAI_API_KEY}
models:
  - display_name: gpt-4o
    provider: openai
    model_name: gpt-4o
    provider_key: openai
api_keys:
  - display_name: support-bot
    key_env: SUPPORT_BOT_KEY
    allowed_models: [gpt-4o]
rate_limit_policies:
  - name: support-budget
    scope: api_key
    scope_ref: support-bot
    window: minute
    max_requests: 600
