model_list:
  - model_name: assistant
    litellm_params:
      model: custom_openai/my-model
      api_base: os.environ/MODEL_URL
      api_key: none

guardrails:
  # Every request, and every reply that is not streamed. LiteLLM applies masks to these.
  - guardrail_name: probeserve
    litellm_params:
      guardrail: generic_guardrail_api
      api_base: os.environ/GUARD_URL
      api_key: os.environ/GUARD_KEY
      mode: [pre_call, post_call]
      stream_scope: {post_call: non_streaming}
      headers: {x-probeserve-applies-masks: "true"}
      default_on: true
      forward_messages_as_sent: true
      unreachable_fallback: fail_closed
      timeout: 30
  # A streamed reply. Without the header, the guard blocks one that needs a mask.
  - guardrail_name: probeserve-streams
    litellm_params:
      guardrail: generic_guardrail_api
      api_base: os.environ/GUARD_URL
      api_key: os.environ/GUARD_KEY
      mode: post_call
      stream_scope: streaming
      default_on: true
      streaming_buffer_until_moderated: true
      unreachable_fallback: fail_closed
      timeout: 30
