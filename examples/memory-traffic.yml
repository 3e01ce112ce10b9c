# A GitHub Actions workflow that fails a pull request whose code reads more memory than before.
# Copy it to .github/workflows/, and change the three lines that say "yours". docs/ci.md explains it.
name: memory traffic
on: pull_request

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          path: base
          ref: ${{ github.event.pull_request.base.sha }}
      - uses: actions/checkout@v4
        with:
          path: head
          submodules: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install
        run: |
          sudo apt-get update && sudo apt-get install -y valgrind
          pip install ./head/third_party/memtraffic # yours: where you keep a clone of memtraffic

      - name: Measure
        run: |
          for side in base head; do (
            cd $side
            cc -O2 -fno-inline column_sums.c -o bench # yours: the build
            memtraffic stat --source model --cache LL=4MiB --json -o ../$side.json \
              --region work=add_columns -- ./bench # yours: the function and the command
          ) done

      - name: Judge
        run: memtraffic diff base.json head.json --threshold work:cpu.read=5% --format markdown >>"$GITHUB_STEP_SUMMARY"
