# Hosted models, all on Bedrock in one region. Each trial is paid for, so try one task first (-t, and another -o).
#   sandtable leaderboard examples/freight -m examples/leaderboard/models.yaml \
#     --provider bedrock --region eu-west-1 --prices prices/bedrock.eu-west-1.json
user: claude:claude-sonnet-5-5
k: 4
models:
  - label: Claude Opus 5.5
    agent: claude:claude-opus-5-5
  - label: Claude Opus 5.5 high
    agent: claude:claude-opus-5-5
    effort: high
  - label: Claude Sonnet 5.5
    agent: claude:claude-sonnet-5-5
  - label: Claude Haiku 5.5
    agent: claude:claude-haiku-5-5
  - label: Nova 2 Lite
    agent: bedrock:eu.amazon.nova-2-lite-v1:0
  - label: gpt-oss 120B
    agent: bedrock:openai.gpt-oss-120b-1:0
  - label: Qwen3 Next 80B
    agent: bedrock:qwen.qwen3-next-80b-a3b
