# As a bundle, the plugin runs the `dsh-watch` on the harness's PATH, or the one that DSH_WATCH_BIN names.
- insert:
    - id: dsh-watch
      name: dsh-watch-plugin
