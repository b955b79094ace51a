"""A real SLURM of two nodes, in a network namespace that has nothing but loopback. Needs root."""

import os
import shutil
import stat
import subprocess
import tempfile
from collections import namedtuple
from contextlib import ExitStack, contextmanager
from pathlib import Path

from checks import wait_until

PROGRAMS = ["slurmctld", "slurmd", "sbatch", "munged", "unshare", "nsenter", "ip"]
NODES = {"one": 6821, "two": 6822}
"""The port of each node."""
GPU_TYPES = ["a100", "a100-80gb"]
"""Each node has one GPU of each."""
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.2)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/jobs.log
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=5
JobAcctGatherParams=OverMemoryKill
JobRequeue=0
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=3600
GresTypes=gpu
NodeName=DEFAULT CPUs=4 RealMemory=64000 Gres={gpus}
{nodes}
PartitionName=main Nodes=ALL Default=YES MaxTime=1440 State=UP
"""
OWN_PROCESSES = ["unshare", "--pid", "--mount-proc", "--kill-child", "sh", "-c", '"$@"; :', "sh"]
"""Whatever a command with this prefix starts ends with it. The shell adopts the orphans among them."""
JOB_COLUMNS = {
    "number": "JobID",
    "state": "State",
    "node": "NodeList",
    "cpus": "NumCPUs",
    "time_limit": "TimeLimit",
    "gpus_per_job": "tres-per-job",
    "gpus_per_node": "tres-per-node",
    "comment": "Comment",
}
Job = namedtuple("Job", JOB_COLUMNS)


def obstacle():
    """Why this machine cannot run the cluster, if it cannot."""
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        return f"{', '.join(missing)} not installed"
    if os.geteuid() != 0:
        return "not root"
    if subprocess.run(["unshare", "--net", *OWN_PROCESSES, "true"]).returncode:
        return "namespaces are not permitted"
    return None


def write_configuration(folder):
    nodes = [
        f"NodeName={name} NodeHostname={name} NodeAddr=127.0.0.2 Port={port}" for name, port in NODES.items()
    ]
    (folder / "slurm.conf").write_text(
        CONFIGURATION.format(
            folder=folder,
            host=os.uname().nodename.split(".")[0],
            gpus=",".join(f"gpu:{kind}:1" for kind in GPU_TYPES),
            nodes="\n".join(nodes),
        )
    )
    for kind in GPU_TYPES:  # null devices stand for the GPUs
        try:
            os.mknod(folder / kind, stat.S_IFCHR | 0o666, os.makedev(1, 3))
        except PermissionError:
            (folder / kind).symlink_to("/dev/null")
    gpus = [f"Name=gpu Type={kind} File={folder / kind}\n" for kind in GPU_TYPES]
    (folder / "gres.conf").write_text("".join(gpus))
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)


class Cluster:
    """A command reaches the cluster if it starts with `prefix` and has the variables `env`."""

    def __init__(self, folder, stack):
        self._stack = stack
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}
        self.prefix = []
        holder = self._daemon("unshare", "--net", "sleep", "infinity")
        wait_until(lambda: Path(f"/proc/{holder.pid}/comm").read_text() == "sleep\n", holder)
        self.prefix = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
        self.run("ip", "link", "set", "lo", "up")
        self.run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")

        files = {
            "socket": "socket",
            "key-file": "key",
            "pid-file": "pid",
            "log-file": "log",
            "seed-file": "seed",
        }
        options = [f"--{option}={folder}/munge.{suffix}" for option, suffix in files.items()]
        munge = self._daemon("munged", "-F", "-f", *options)
        wait_until((folder / "munge.socket").exists, munge)
        controller = self._daemon(*OWN_PROCESSES, "slurmctld", "-D")
        self._nodes = {name: self._daemon(*OWN_PROCESSES, "slurmd", "-D", "-N", name) for name in NODES}
        wait_until(lambda: self.run("sinfo", "-h", "-o", "%T").strip() == "idle", controller, seconds=120)

    def _daemon(self, *command):
        process = self._stack.enter_context(
            subprocess.Popen([*self.prefix, *command], env=os.environ | self.env)
        )
        self._stack.callback(process.kill)
        return process

    def run(self, *command):
        command = [*self.prefix, *command]
        return subprocess.run(command, env=os.environ | self.env, capture_output=True, text=True).stdout

    def jobs(self):
        """Every job so far, in the order in which they were submitted."""
        columns = ",".join(f"{column}:|" for column in JOB_COLUMNS.values())
        lines = self.run(
            "squeue", "--noheader", "--states=all", "--sort=i", f"--Format={columns}"
        ).splitlines()
        return [Job(*line.split("|")[: len(JOB_COLUMNS)]) for line in lines]

    def lose(self, node):
        """Kill all of a node's processes, and tell the controller what it would find out in minutes."""
        self._nodes[node].kill()
        self._nodes[node].wait()
        self.run("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=lost")


@contextmanager
def cluster():
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        Path(name).chmod(0o755)
        write_configuration(Path(name))
        yield Cluster(Path(name), stack)
