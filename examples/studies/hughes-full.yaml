# Hughes, Aletras and Ma with their models and settings. It needs GPUs, keys for the two hosted models, and these
# files in data/ beside it: the Discharge Me notes (credentialed) joined with their targets, and the legal contracts.
# The hosted models are sent the documents, so add `allow_remote: true` under `options` only where that is allowed.
title: Private summaries, full size
data:
  hospital-course:
    path: data/discharge-me.csv
    prepare: [fill: {columns: discharge-me-course}, split: {shares: 80/10/10}]
    options: {task: hospital-course}
  discharge-instructions:
    path: data/discharge-me.csv
    prepare: [fill: {columns: discharge-me-instructions}, split: {shares: 80/10/10}]
    options: {task: discharge-instructions}
  contracts:
    path: data/all_v1.json
    prepare: [split: {columns: legal-contracts, shares: 70/10/20}]
    options: {task: contract}
  news:
    path: hf:abisee/cnn_dailymail:3.0.0
    options: {task: news, columns: cnn-dailymail}
models:
  gpt-4o: openai:gpt-4o
  claude: anthropic:claude-3-5-sonnet-20240620
  llama-8b: meta-llama/Llama-3.1-8B-Instruct
  llama-70b: meta-llama/Llama-3.1-70B-Instruct
  mistral-7b: mistralai/Mistral-7B-Instruct-v0.3
summarize: {split: test, max_new_tokens: 1024, bertscore_model: FacebookAI/roberta-large}
methods:
  plain: {summarize: {method: plain}}
  private: {summarize: {method: private, variant: &all [general, kinds, pseudonyms]}}
  one-shot: {summarize: {method: one-shot, variant: *all}}
  anonymize-first: {summarize: {method: anonymize-first, variant: *all}}
  anonymize-last: {summarize: {method: anonymize-last, variant: *all}}
  guarded: {summarize: {method: guarded}}
  tuned:
    train: {preset: private-summaries, protect: none, gradient_checkpointing: true}
    summarize: {method: private, variant: *all}
    models: &open [llama-8b, llama-70b, mistral-7b]
  tuned-one-shot: {start: tuned, summarize: {method: one-shot, variant: *all}, models: *open}
  tuned-anonymize-first: {start: tuned, summarize: {method: anonymize-first, variant: *all}, models: *open}
  tuned-anonymize-last: {start: tuned, summarize: {method: anonymize-last, variant: *all}, models: *open}
