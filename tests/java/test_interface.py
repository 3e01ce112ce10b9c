"""The agent's own declarations of JNI and JVMTI, against a JDK's."""

import re
import subprocess

import pytest
import support

OURS = support.ROOT / "src/agents/jvmti/interface.h"
TAGS = {
    "struct jni_functions": "struct JNINativeInterface_",
    "struct jni_vm_functions": "struct JNIInvokeInterface_",
    "struct jvmti_functions": "struct jvmtiInterface_1_",
}
RECORDS = {
    "JavaVMAttachArgs": "name group",
    "jvmtiFrameInfo": "location",
    "jvmtiLineNumberEntry": "line_number",
    "PCStackInfo": "numstackframes methods bcis",
    "jvmtiCompiledMethodLoadInlineRecord": "header.next numpcs pcinfo",
    "jvmtiHeapCallbacks": "heap_iteration_callback",
}


def printed_facts():
    text = OURS.read_text()
    tables = {tag: text.partition(f"{tag} {{")[2].partition("};")[0] for tag in TAGS}
    tables["jvmtiEventCallbacks"] = text.partition("order of jvmtiEvent")[2].partition("}")[0]
    members = {table: re.findall(r"\(\*(\w+)\)", body) for table, body in tables.items()}
    members |= {record: names.split() for record, names in RECORDS.items()}
    assert all(members.values())
    facts = [f"offsetof({table}, {name})" for table, names in members.items() for name in names]
    facts += [f"sizeof({record})" for record in (*RECORDS, "jvmtiCapabilities")]
    facts += re.findall(r"^    (J[A-Z_0-9]+)\b", text.replace("JVMTI_ERROR_MAX", ""), re.MULTILINE)
    bits = "((union {{ jvmtiCapabilities all; long long bits; }}){{{{.{} = 1}}}}).bits"
    facts += [bits.format(name) for name in re.findall(r"(can_\w+) : 1", text)]
    return "".join(f'printf("{number} %lld\\n", (long long)({fact}));\n' for number, fact in enumerate(facts))


@pytest.mark.slow
def test_every_position_size_and_value_is_the_jdks(tmp_path):
    def answers(headers, body):
        source = f"#include <stddef.h>\n#include <stdio.h>\n{headers}\nint main(void) {{ {body} }}"
        command = [support.tool("cc"), *support.jdk_includes(), "-xc", "-", "-o", tmp_path / "facts"]
        subprocess.run(command, input=source, text=True, check=True)
        return subprocess.run(
            tmp_path / "facts", capture_output=True, text=True, check=True
        ).stdout.splitlines()

    ours = theirs = printed_facts()
    for tag, jdks in TAGS.items():
        theirs = theirs.replace(tag, jdks)
    assert answers(f'#include "{OURS}"', ours) == answers(
        "#include <jvmti.h>\n#include <jvmticmlr.h>", theirs
    )
