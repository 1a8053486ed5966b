model_list:
  - model_name: assistant
    litellm_params:
      model: custom_openai/my-model
      api_base: os.environ/MODEL_URL
      api_key: none

guardrails:
  - guardrail_name: probeserve
    litellm_params:
      guardrail: generic_guardrail_api
      api_base: os.environ/GUARD_URL
      api_key: os.environ/GUARD_KEY
      mode: [pre_call, post_call]
      default_on: true
      streaming_buffer_until_moderated: true  # no part of a reply leaves before it has passed
      forward_messages_as_sent: true
      unreachable_fallback: fail_closed
      timeout: 30
