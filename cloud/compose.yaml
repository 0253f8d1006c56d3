# Lapel's cloud on PostgreSQL and Mosquitto, behind a reverse proxy on the host (nginx.conf).
# docs/deploying.md has the steps. This file has not been run.
name: lapel

x-lapel: &lapel
  build:
    context: ..
    dockerfile: cloud/Dockerfile
  restart: unless-stopped
  environment:
    LAPEL_CLOUD_DATABASE: postgresql://lapel:${POSTGRES_PASSWORD:?}@postgres/lapel?sslmode=disable
    LAPEL_CLOUD_BROKER: mqtt://admin:${MOSQUITTO_PASSWORD:?}@mosquitto:1883
    LAPEL_CLOUD_PUBLIC_URL: ${PUBLIC_URL:?}
    LAPEL_CLOUD_WEBHOOK: ${WEBHOOK:-}
    LAPEL_CLOUD_BACKUP_EVERY_HOURS: ${BACKUP_EVERY_HOURS:-24}
    LAPEL_CLOUD_BACKUP_KEEP: ${BACKUP_KEEP:-7}
    LAPEL_CLOUD_BACKUP_TO: /backups
  volumes:
    - data:/data
    # BACKUPS is a folder of the host, on another disk, that user 1000 owns.
    - ${BACKUPS:-backups}:/backups
    - models:/home/lapel/.cache
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request as web; web.urlopen("http://127.0.0.1:8600/healthz")
    interval: 10s
    start_period: 60s

services:
  # Plain text stays on the Compose network: the only published port is on the host's loopback.
  web:
    <<: *lapel
    command:
      - serve
      - --no-worker
      - --host=0.0.0.0
      - --trusted-proxy=172.28.86.1
      - --allow-plain-text
      - --log-json
    ports:
      - 127.0.0.1:8600:8600
    depends_on:
      postgres: { condition: service_healthy }
      mosquitto: { condition: service_started }

  worker:
    <<: *lapel
    command: [worker, --host=0.0.0.0, --port=8600, --allow-plain-text, --log-json]
    deploy:
      replicas: 2
    depends_on:
      web: { condition: service_healthy }

  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    environment:
      POSTGRES_USER: lapel
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=lapel]
      interval: 5s

  mosquitto:
    image: eclipse-mosquitto:2.0
    restart: unless-stopped
    environment:
      MOSQUITTO_PASSWORD: ${MOSQUITTO_PASSWORD:?}
    # It starts with its administrator alone, and the cloud gives it the hubs' logins again.
    command:
      - sh
      - -ec
      - |
        cd /mosquitto/data
        rm -f dynamic-security.json
        mosquitto_ctrl dynsec init dynamic-security.json admin "$$MOSQUITTO_PASSWORD"
        chown -R mosquitto:mosquitto .
        exec mosquitto -c /mosquitto/config/mosquitto.conf
    volumes:
      - ./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro

networks:
  default:
    ipam:
      config:
        # The host's proxy reaches `web` from the gateway.
        - { subnet: 172.28.86.0/24, gateway: 172.28.86.1 }

volumes:
  backups:
  data:
  models:
  postgres:
