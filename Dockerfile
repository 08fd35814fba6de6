# All that ships is JavaScript, so one build serves every architecture, with no emulator.
FROM --platform=$BUILDPLATFORM node:24-slim AS build
WORKDIR /build
COPY package.json package-lock.json tsconfig.json ./
# Of the development tools it needs only the compiler, at the locked version. CI checks the types.
RUN npm pkg set --json 'devDependencies={"typescript":"*","@types/node":"*"}' && npm ci --ignore-scripts
COPY src src
# Most of the packages' bytes are types, source maps, tests, docs and add-ons for another runtime.
RUN node_modules/.bin/tsc --noCheck --noResolve && npm prune --omit=dev --ignore-scripts && \
    find node_modules \( -name '*.ts' -o -name '*.[cm]ts' -o -name '*.map' -o -path '*/test/*' -o -name '*.md' \
    -o -name '*.bare' \) -type f ! -iname 'licen[cs]e*' ! -iname 'notice*' -delete -o -type d -empty -delete

FROM node:24-slim
WORKDIR /app
COPY --from=build /build/package.json ./
COPY --from=build /build/node_modules node_modules
COPY --from=build /build/dist dist
ENV NODE_ENV=production
# Numeric, so that the kubelet can check runAsNonRoot. The guard writes no file, so the root can be read-only.
USER 1000:1000
EXPOSE 10250 8080
ENTRYPOINT ["node", "dist/cli.js"]
CMD ["serve"]
