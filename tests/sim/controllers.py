"""A memory controller for tests that only need there to be one."""

IMX8 = {
    "files": {
        "format/event": "config:0-7",
        "events/read-cycles": "event=1",
        "events/write-cycles": "event=2",
    },
    "counts": [{"config": 1, "of": "read", "bytes": 16}, {"config": 2, "of": "write", "bytes": 16}],
}
