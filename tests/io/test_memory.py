"""The memory check sees a container's limit, as the kernel's files state it."""

import pytest

from jupyseg.core import memory

MB = 10**6
V2 = {"memory.max": 900 * MB, "memory.current": 700 * MB, "memory.stat": f"anon 5\ninactive_file {100 * MB}"}
V1 = {"memory.limit_in_bytes": 900 * MB, "memory.usage_in_bytes": 700 * MB}
V1["memory.stat"] = f"inactive_file 5\ntotal_inactive_file {100 * MB}"


@pytest.mark.parametrize(
    ("membership", "groups"),
    [
        ("0::/", {".": V2}),
        ("0::/job/step", {"job": V2, "job/step": V2 | {"memory.max": "max"}}),
        ("5:cpu,cpuacct:/\n4:memory:/docker/1f\n0::/", {"memory": V1}),
        ("4:memory:/job", {"memory/job": V1, "memory": V1 | {"memory.limit_in_bytes": 2**63 - 4096}}),
    ],
)
def test_a_containers_limit_counts(tmp_path, monkeypatch, membership, groups):
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    memory.require_room(400 * MB, "This")
    (tmp_path / "cgroup").write_text(membership + "\n")
    for group, files in groups.items():
        (tmp_path / group).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (tmp_path / group / name).write_text(f"{content}\n")
    memory.require_room(290 * MB, "This")
    with pytest.raises(MemoryError, match=r"This needs 0\.4 GB, and 0\.3 GB is free"):
        memory.require_room(400 * MB, "This")
