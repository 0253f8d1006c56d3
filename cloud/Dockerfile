# The cloud's web and worker processes. Build it from the project's root, as compose.yaml does.
FROM python:3.11-slim

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[postgres]" \
    && useradd --uid 1000 --create-home lapel \
    && install --directory --owner lapel --mode 700 /data /backups /home/lapel/.cache

USER lapel
ENV LAPEL_CLOUD_DATA=/data
ENTRYPOINT ["lapel", "cloud"]
