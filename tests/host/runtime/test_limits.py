"""A job's limits, on a made-up /proc and /sys of a machine with 64 cores and 64 GiB."""

import os

import pytest

import jaxteach
from jaxteach import InputError
from jaxteach.host.runtime import limits
from jaxteach.host.runtime.machine import cores, memory, require_memory
from tests.helpers import SMALL

resource = pytest.importorskip("resource")

GIB = 2**30
V1 = "5:cpu,cpuacct:/slurm/job:7/step\n4:memory:/slurm/job:7/step\n3:cpuset:/other\n0::/\n"
V2 = "0::/slurm/job/step\n"


@pytest.fixture
def job(tmp_path, monkeypatch):
    def job(groups=None, files=(), slurm=(), ulimits=(), status=""):
        tree = {f"sys/fs/cgroup/{name}": text for name, text in dict(files).items()}
        for name, text in (tree | {"proc/self/cgroup": groups, "proc/self/status": status}).items():
            if text is not None:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(f"{text}")
        for name in [name for name in os.environ if name.startswith("SLURM_")]:
            monkeypatch.delenv(name)
        for name, value in dict(slurm).items():
            monkeypatch.setenv(f"SLURM_{name}", str(value))
        none = resource.RLIM_INFINITY
        monkeypatch.setattr(resource, "getrlimit", lambda one: (dict(ulimits).get(one, none), none))
        monkeypatch.setattr(os, "sysconf", {"SC_PAGE_SIZE": 2**12, "SC_PHYS_PAGES": 2**24}.get)
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
        monkeypatch.setattr(limits, "_ROOT", tmp_path)

    return job


@pytest.mark.parametrize(
    ("given", "source"),
    [
        ({"slurm": {"MEM_PER_NODE": 2048}}, "Slurm's --mem"),
        ({"slurm": {"MEM_PER_CPU": 512, "CPUS_ON_NODE": 4, "CPUS_PER_TASK": 2}}, "--mem-per-cpu"),
        ({"slurm": {"MEM_PER_GPU": 1024, "GPUS_ON_NODE": 2}}, "--mem-per-gpu"),
        ({"ulimits": {resource.RLIMIT_AS: 2 * GIB}, "slurm": {"MEM_PER_NODE": 4096}}, "-v`"),
        ({"ulimits": {resource.RLIMIT_DATA: 2 * GIB}}, "`ulimit -d`"),
        ({"files": {"memory.max": 2 * GIB}}, "sys/fs/cgroup"),
        ({"groups": V1, "files": {"memory/memory.limit_in_bytes": 2 * GIB}}, "cgroup/memory"),
        (
            {
                "groups": V1,
                "files": {
                    "memory/slurm/job:7/step/memory.limit_in_bytes": 2**63 - 4096,
                    "memory/slurm/job:7/memory.limit_in_bytes": 2 * GIB,
                    "memory/other/memory.limit_in_bytes": GIB,
                },
            },
            "memory/slurm/job:7",
        ),
        (
            {
                "groups": V2,
                "files": {
                    "slurm/job/step/memory.max": 3 * GIB,
                    "slurm/job/memory.max": "max\n",
                    "slurm/memory.max": f"{2 * GIB}\n",
                    "slurm/other/memory.max": GIB,
                },
            },
            "cgroup/slurm",
        ),
    ],
)
def test_the_least_memory_limit_binds_and_is_named(job, given, source):
    job(**given)
    assert memory() == 2 * GIB
    require_memory(2 * GIB, "this", "ask for less")
    with pytest.raises(InputError, match=f"{source} allows 2.15 GB.*; ask for less"):
        require_memory(2 * GIB + 1, "this", "ask for less")


@pytest.mark.parametrize(
    ("given", "count"),
    [
        ({"slurm": {"CPUS_PER_TASK": 3, "CPUS_ON_NODE": 12}}, 3),
        ({"slurm": {"CPUS_ON_NODE": 12}}, 12),
        ({"slurm": {"CPUS_ON_NODE": 128}}, 64),
        ({"files": {"cpu.max": "50000 100000\n"}}, 1),
        ({"groups": V2, "files": {"slurm/job/cpu.max": "8 1", "slurm/cpu.max": "5 2"}}, 3),
        (
            {
                "groups": V1,
                "files": {"cpu/slurm/cpu.cfs_quota_us": 40, "cpu/slurm/cpu.cfs_period_us": 10},
            },
            4,
        ),
    ],
)
def test_the_least_core_limit_binds(job, given, count):
    job(**given)
    assert cores() == count


def test_each_way_to_write_no_limit_leaves_the_whole_machine(job):
    files = {
        "memory.max": "max",
        "cpu.max": "max 100000",
        "memory/memory.limit_in_bytes": 2**63 - 4096,
        "cpu/cpu.cfs_quota_us": -1,
        "cpu/cpu.cfs_period_us": 100000,
    }
    job(V1, files, {"MEM_PER_NODE": 0, "MEM_PER_CPU": 100, "CPUS_PER_TASK": ""})
    assert (memory(), cores()) == (64 * GIB, 64)
    with pytest.raises(InputError, match=r"this machine allows 68\.7 GB"):
        require_memory(65 * GIB, "this", "ask for less")


def test_reserved_addresses_count_against_ulimit_alone(job):
    status = f"VmSize:\t{3 * 2**20} kB\nRssAnon:\t  {2**18} kB\n"
    job(slurm={"MEM_PER_NODE": 2048}, ulimits={resource.RLIMIT_AS: 4 * GIB}, status=status)
    require_memory(GIB, "this", "ask for less")
    with pytest.raises(InputError, match=r"-v` allows 4\.29 GB, of which 3\.22 GB is in use"):
        require_memory(GIB + 1, "this", "ask for less")


def test_a_sweep_too_large_for_the_job_is_refused(job):
    job(slurm={"MEM_PER_NODE": 100})
    with pytest.raises(InputError, match=r"episodes would need .* Slurm's --mem allows 105 MB"):
        jaxteach.sweep(SMALL, jaxteach.RandomTeacher(), seeds=10**6)


def test_so_is_a_problem(job):
    job(slurm={"MEM_PER_NODE": 100})
    with pytest.raises(InputError, match=r"building this problem .* --mem allows 105 MB"):
        jaxteach.builtin("regression", states=500)
