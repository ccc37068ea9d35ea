# This image has not been built yet: see docs/how-to/deploy.md.
FROM node:24-bookworm AS build
WORKDIR /app
COPY package.json package-lock.json tsconfig.json ./
COPY src src
# A prebuilt sqlite3 may need a newer C library than this image has.
RUN npm_config_build_from_source=true npm ci && npm prune --omit=dev

FROM node:24-bookworm-slim
# Docker's default profile blocks bubblewrap, so commands usually run in Landlock, whose launcher is an npm package.
# Add here what the agent needs for your projects.
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git tini \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node -m 700 /data
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY public public
# Mount a volume at /data. Railway is reported to refuse a Dockerfile that declares one.
ENV GOALPOST_DATA_DIR=/data GOALPOST_HTTP_HOST=0.0.0.0
USER node
# tini reaps the processes that the agent's commands leave behind.
ENTRYPOINT ["tini", "--", "node", "/app/dist/main.js"]
CMD ["start"]
