FROM node:20.20.2-bookworm-slim AS build
WORKDIR /opt/pontoon
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:20.20.2-bookworm-slim
COPY --from=build /opt/pontoon/package.json /opt/pontoon/package.json
COPY --from=build /opt/pontoon/node_modules /opt/pontoon/node_modules
COPY --from=build /opt/pontoon/proto /opt/pontoon/proto
COPY --from=build /opt/pontoon/dist /opt/pontoon/dist
# A new volume takes the owner of the folder that it is mounted on.
RUN chmod +x /opt/pontoon/dist/cli/main.js \
  && ln -s /opt/pontoon/dist/cli/main.js /usr/local/bin/pontoon \
  && install -d -o 1000 -g 1000 /var/lib/pontoon /var/lib/kafka/data
# The user of apache/kafka has these ids too, so a Pontoon broker can write the volume that Kafka wrote.
USER 1000:1000
WORKDIR /var/lib/pontoon
ENTRYPOINT []
CMD ["pontoon", "--help"]
