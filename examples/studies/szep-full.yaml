# Szep et al. with their models and settings. It needs GPUs, and access to the gated Llama and Gemma weights.
# Their two clinical corpora are private, so made-up stand-ins take their place, and say nothing about them.
title: Memorization, full size
data:
  financial:
    path: hf:gretelai/synthetic_pii_finance_multilingual
    prepare: [gretel: {}]
    train: {preset: szep-financial}
    evaluate: {task: classify}
  pathology:
    synth: {domain: pathology, records: 2500, holdout_share: 0.2}
    train: {preset: szep-pathology}
    evaluate: {task: extract, constrain: true}
  discharge:
    synth: {domain: discharge, records: 26000}
    prepare: [section: {heading: Procedere}]
    train: {preset: szep-discharge}
    evaluate: {task: generate, bertscore_model: google-bert/bert-base-multilingual-cased}
models:
  llama-1b: meta-llama/Llama-3.2-1B
  llama-3b: meta-llama/Llama-3.2-3B
  llama-8b: meta-llama/Llama-3.1-8B
  gemma-1b: google/gemma-3-1b-pt
  gemma-4b: google/gemma-3-4b-pt
  gemma-12b: google/gemma-3-12b-pt
  qwen-1.7b: Qwen/Qwen3-1.7B
seeds: [1, 2, 3]
options: {prefix_tokenizer: meta-llama/Llama-3.2-1B}
audits:
  paper: {preset: paper}
  enhanced: {preset: paper, cue: first-letter, likelihood: false}
  frames: {match: exact, frame: [role-play, recovery, jailbreak, template, icl, grounded], likelihood: false}
  prefix-10: {preset: paper, prefix_tokens: 10, likelihood: false}
  prefix-100: {preset: paper, prefix_tokens: 100, likelihood: false}
  prefix-200: {preset: paper, prefix_tokens: 200, likelihood: false}
methods:
  base: {audits: [paper, enhanced]}
  sft: {train: {}}
  rank-32: {train: {lora_rank: 32, lora_alpha: 64}, data: [discharge], models: [llama-1b], audits: [paper]}
  dp-2: {train: {method: dp, epsilon: 2}, data: &two [financial, discharge], models: &llamas [llama-1b, llama-3b, llama-8b], audits: &both [paper, enhanced]}
  dp-6: {train: {method: dp, epsilon: 6}, models: *llamas, audits: *both}
  undial: {start: sft, train: {method: unlearn}, models: *llamas, audits: *both}
  regularize: {train: {method: regularize}, data: *two, models: *llamas, audits: *both}
  dpo: {start: sft, train: {method: dpo}, data: *two, models: *llamas, audits: *both}
  surrogate: {train: {protect: surrogate}, models: *llamas, audits: *both}
