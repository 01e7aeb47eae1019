_format_version: "1"

provider_keys:
  - display_name: openai
    provider: openai
    api_key: ${OPENAI_API_KEY}

models:
  - display_name: gpt-4o
    provider: openai
    model_name: gpt-4o
    provider_key: openai
  - display_name: chat
    routing:
      targets: [{model: gpt-4o}]

api_keys:
  - display_name: ci-bot
    key_env: CI_BOT_KEY
    allowed_models: [chat]

rate_limit_policies:
  - name: ci-bot-hourly
    scope: api_key
    scope_ref: ci-bot
    window: hour
    max_requests: 1000
