name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  test:
    permissions:
      contents: read
    uses: ./.github/workflows/ci.yml # zizmor: ignore[self-repository] actionlint does not know `$/` yet

  build:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Check the tag, and build the wheel and the chart
        env:
          REGISTRY: ${{ vars.REGISTRY }}
        run: python -m scripts.build_release "$GITHUB_REF_NAME" dist --registry "$REGISTRY"
      - name: Try the wheel
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install --quiet dist/*.whl
          "$RUNNER_TEMP/venv/bin/chartlint" check --offline dist/*.tgz
      - name: Build and try the image
        run: |
          version=${GITHUB_REF_NAME#v}
          docker build --file webhook/Dockerfile --tag "chartlint:$version" .
          test "$(docker run --rm --read-only "chartlint:$version" --version)" = "chartlint $version"
          docker save "chartlint:$version" | gzip >"dist/chartlint-image-$version.tar.gz"
        shell: bash
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: dist
          path: dist
          if-no-files-found: error

  # The only job that can write. It runs no code of the project or of its dependencies.
  publish:
    needs: [test, build]
    runs-on: ubuntu-latest
    timeout-minutes: 15
    environment: release
    permissions:
      contents: write # to create the release
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dist
      - name: Push the image and the chart
        if: vars.REGISTRY != ''
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          REGISTRY_USER: ${{ vars.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          version=${GITHUB_REF_NAME#v}
          docker login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          helm registry login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          docker load --input "chartlint-image-$version.tar.gz"
          docker tag "chartlint:$version" "$REGISTRY/chartlint:$version"
          docker push "$REGISTRY/chartlint:$version"
          helm push "chartlint-$version.tgz" "oci://$REGISTRY/charts"
      - name: Create the release
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum chartlint-* >SHA256SUMS
          notes="See the [changelog]($GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_REF_NAME/CHANGELOG.md)."
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes "$notes" chartlint-* SHA256SUMS
