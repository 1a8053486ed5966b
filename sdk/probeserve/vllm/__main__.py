from probeserve.vllm.cli import main

if __name__ == "__main__":  # vLLM's processes import this file again
    main()
