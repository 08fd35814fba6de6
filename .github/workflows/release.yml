name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  publish:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: '24'
      - run: npm ci --ignore-scripts && npm run build

      - name: Make the files
        id: files
        run: node scripts/release.js "$GITHUB_REF_NAME" "$GITHUB_REPOSITORY" .cache/release >> "$GITHUB_OUTPUT"

      - uses: docker/setup-buildx-action@v3
      # Helm reads this login too.
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Push the image
        uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          provenance: mode=max
          sbom: true
          push: true
          tags: ${{ steps.files.outputs.image }}:${{ steps.files.outputs.version }}
          labels: |
            org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
            org.opencontainers.image.revision=${{ github.sha }}
            org.opencontainers.image.version=${{ steps.files.outputs.version }}

      - name: Push the chart
        env:
          CHARTS: ${{ steps.files.outputs.charts }}
        run: helm push .cache/release/chart/*.tgz "$CHARTS"

      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ steps.files.outputs.prerelease }}
        run: >-
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$PRERELEASE"
          .cache/release/install.yaml .cache/release/*.tgz
