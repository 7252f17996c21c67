services:
  remote-task:
    build: .
    image: remote-task
    init: true # reaps the processes that an agent's commands leave behind
    restart: unless-stopped
    ports:
      - 127.0.0.1:3080:3080
    environment:
      REMOTE_TASK_CONFIG: /etc/remote-task.yaml
      REMOTE_TASK_AUTH_TOKEN_ENV: REMOTE_TASK_TOKEN
      REMOTE_TASK_TOKEN: ${REMOTE_TASK_TOKEN:?set it to the bearer token that clients will send}
      REMOTE_TASK_DEMO: ${REMOTE_TASK_DEMO:-}
      REMOTE_TASK_DEFAULT_PROVIDER: ${REMOTE_TASK_DEFAULT_PROVIDER:-}
      REMOTE_TASK_DEFAULT_MODEL: ${REMOTE_TASK_DEFAULT_MODEL:-}
      DEEPSEEK_API_KEY: ${DEEPSEEK_API_KEY:-}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      OPENROUTER_API_KEY: ${OPENROUTER_API_KEY:-}
    configs:
      - source: remote-task
        target: /etc/remote-task.yaml
    volumes:
      - data:/data
      - ${WORKSPACE:-./workspace}:/workspace
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:3080/remote-task/health"]
      interval: 15s
      timeout: 5s
      start_period: 10s

  ollama:
    image: ollama/ollama
    profiles: [ollama]
    restart: unless-stopped
    volumes:
      - ollama:/root/.ollama

configs:
  remote-task:
    content: |
      providers:
        ollama:
          baseUrl: http://ollama:11434/v1

volumes:
  data:
  ollama:
