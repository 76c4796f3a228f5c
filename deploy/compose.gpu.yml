# docker compose -f docker-compose.yml -f deploy/compose.gpu.yml up --detach --build
x-gpu: &gpu
  environment: {TAGSTREAM_DEVICE: cuda}
  deploy:
    resources:
      reservations:
        devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

x-serving: &serving
  <<: *gpu
  build: {dockerfile: deploy/Dockerfile.cuda}

x-training: &training
  <<: *gpu
  build: {args: {GPU: "1"}}

services:
  embedder: *serving
  tagger: *serving
  api: *serving
  trainer: *training
  load: *training
