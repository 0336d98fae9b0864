# Each command as a released manual shows it, with every flag that it lists. Never take a line out.

demo --no-open:
  - --no-open
  - --live
  - -k 2
  - --trials 2
  - --agent-model text
  - --user-model text
  - --provider anthropic
  - --provider bedrock
  - --region text
  - --aws-profile text
  - --openai-base-url text

init --openapi api.yaml --sop sop.md --transcripts calls/:
  - --openapi file
  - --sop file
  - --transcripts file
  - --example freight
  - --example clinic
  - --example minimal
  - -o file
  - --out file
  - --include '/orders/*'
  - -m text
  - --model text
  - --call-date text
  - --force
  - --dry-run
  - --prices file
  - --provider anthropic
  - --provider bedrock
  - --region text
  - --aws-profile text
  - --openai-base-url text

import tau-bench gpt-4o-airline.json --data airline/data -o airline-domain:
  - --data file
  - -o file
  - --out file

review sandtable --accept get_order:
  - --accept a,b
  - --json

validate examples/freight --strict:
  - --strict
  - --json

lint examples/freight:
  - -t a,b
  - --tasks a,b
  - --json

mutate examples/freight --fail-under 95:
  - -t a,b
  - --tasks a,b
  - --fail-under 90
  - --json

schema domain:
  - --json

run examples/freight --agent scripted:careful --user scripted -k 2 --fail-under 90:
  - -a text
  - --agent text
  - -u text
  - --user text
  - -k 2
  - --trials 2
  - -c 2
  - --concurrency 2
  - -t a,b
  - --tasks a,b
  - --tag a,b
  - -o file
  - --out file
  - --no-html
  - --open
  - --fail-under 90
  - --floor hard=90
  - --baseline file
  - --fail-on-regression
  - --junit file
  - --markdown file
  - --json
  - --resume
  - --dry-run
  - --max-cost 1.5
  - --prices file
  - --max-turns 2
  - --max-tool-rounds 2
  - --system-prompt file
  - --without-policy
  - --effort low
  - --effort medium
  - --effort high
  - --effort xhigh
  - --effort max
  - --provider anthropic
  - --provider bedrock
  - --region text
  - --aws-profile text
  - --openai-base-url text
  - --user-base-url text
  - --user-api-key-env text
  - "--header 'Name: value'"
  - --timeout 1.5
  - --agent-version text
  - --serve
  - --port 0
  - --shard 1/2
  - "--scheduler tcp://127.0.0.1:8786"

serve examples/freight -t book-at-posted-rate:
  - -t text
  - --task text
  - --tasks text
  - --port 0
  - --host text
  - --token text
  - --label text
  - --idle-timeout 5
  - -o file
  - --out file
  - --no-html

leaderboard examples/freight -m examples/leaderboard/offline.yaml:
  - -m file
  - --models file
  - -u text
  - --user text
  - -k 2
  - --trials 2
  - -t a,b
  - --tasks a,b
  - -c 2
  - --concurrency 2
  - -o file
  - --out file
  - --no-resume
  - --prices file
  - --provider anthropic
  - --provider bedrock
  - --region text
  - --aws-profile text
  - --openai-base-url text
  - --user-base-url text
  - --user-api-key-env text
  - --timeout 1.5

show runs/today late-parcel --trial 2:
  - --trial 2
  - --json

report runs/careful --audience customer --probe runs/naive:
  - -o file
  - --out file
  - --audience engineer
  - --audience customer
  - --probe file

compare runs/main runs/branch --fail-on-regression:
  - --fail-on-regression
  - -o file
  - --out file
  - --json

regrade runs/careless -d examples/freight:
  - -d file
  - --domain file
  - -o file
  - --out file
  - --no-html

grade calls.jsonl -d examples/freight -o runs/recorded:
  - -d file
  - --domain file
  - -o file
  - --out file
  - -a text
  - --agent text
  - --fail-under 90
  - --no-html

merge runs/shard-1 runs/shard-2 -o runs/all --fail-under 90:
  - -o file
  - --out file
  - --fail-under 90
  - --junit file
  - --markdown file
  - --no-html

judge runs/careless -d examples/freight:
  - -d file
  - --domain file
  - -m text
  - --model text
  - -o file
  - --out file
  - -c 2
  - --concurrency 2
  - --dry-run
  - --no-html
  - --prices file
  - --provider anthropic
  - --provider bedrock
  - --region text
  - --aws-profile text
  - --openai-base-url text

label runs/careless -d examples/freight -n 30:
  - -d file
  - --domain file
  - -n 2
  - --seed 2
  - -o file
  - --out file

calibrate runs/careless --labels labels.yaml:
  - --labels file
  - --json

# What the manual of 0.2.0 added.

init --openapi api.yaml --sop sop.md --transcripts calls/ --tools text:
  - --skills text

import vapi export/ -o sandtable:
  - --agent text
  - --force

expand examples/freight -t book-at-posted-rate -o twins.yaml:
  - --out text
  - -o text
  - -t text
  - --tasks text
  - --json

doctor --agent noop --user scripted:
  - -a text
  - --agent text
  - -u text
  - --user text
  - -d file
  - --domain file
  - --prices file
  - --timeout 2
  - --json
  - --system-prompt file
  - --without-policy
  - --effort low
  - --header text
  - --agent-version text
  - --provider anthropic
  - --region text
  - --aws-profile text
  - --openai-base-url text
  - --user-base-url text
  - --user-api-key-env text

run examples/freight --agent scripted:careful --user scripted -k 2 --fail-under 90 --failed text:
  - --from text
  - --trial 2
  - --turn 2
  - --fail-fast
  - --judge
  - --judge-model text
  - -c auto

leaderboard examples/freight -m examples/leaderboard/offline.yaml --tag text:
  - --fail-fast

show runs/today late-parcel --trial 2 --prompt:
  - --follow

report runs/careful --audience customer --probe runs/naive --markdown file: []

history runs:
  - -o file
  - --out file
  - --no-html
  - --json

compare runs/main runs/branch --fail-on-regression --no-html: []

grade calls.jsonl -d examples/freight -o runs/recorded --format text:
  - --no-task
  - --junit file
  - --markdown file

add-task runs/logs no-task --trial 12 -d sandtable:
  - -d file
  - --domain file
  - --trial 2
  - --id text
