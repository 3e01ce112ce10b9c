"""Asks Perfetto's own trace processor about a trace."""

import os
import subprocess
from pathlib import Path

import support
from perfetto.common.query_result_iterator import QueryResultIterator
from perfetto.trace_processor.platform import PlatformDelegate
from perfetto.trace_processor.protos import ProtoFactory

FOLDER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "memtraffic/trace-processor-47"


def query(trace, **statements):
    """The rows of each SQL statement, as tuples, under its name."""
    if not FOLDER.is_dir():
        support.missing("the trace processor of scripts/fetch-trace-processor.sh")
    protos = ProtoFactory(PlatformDelegate())
    requests = protos.TraceProcessorRpcStream()
    requests.msg.add(seq=1, request="TPM_APPEND_TRACE_DATA", append_trace_data=trace)
    requests.msg.add(seq=2, request="TPM_FINALIZE_TRACE_DATA")
    for number, sql in enumerate(statements.values(), 3):
        requests.msg.add(seq=number, request="TPM_QUERY_STREAMING", query_args={"sql_query": sql})
    command = [support.tool("node"), Path(__file__).with_suffix(".js"), FOLDER]
    output = subprocess.run(command, input=requests.SerializeToString(), stdout=subprocess.PIPE, check=True)

    tables = []
    for reply in protos.TraceProcessorRpcStream.FromString(output.stdout).msg:
        assert not reply.append_result.error and not reply.query_result.error, reply
        if reply.HasField("query_result"):
            rows = QueryResultIterator(reply.query_result.column_names, reply.query_result.batch)
            tables.append([tuple(vars(row).values()) for row in rows])
    return dict(zip(statements, tables, strict=True))
