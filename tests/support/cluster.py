"""A real SLURM of one node, in a network namespace that has nothing but loopback. Needs root."""

import os
import shutil
import stat
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

from checks import wait_until

PROGRAMS = ["slurmctld", "slurmd", "sbatch", "munged", "unshare", "nsenter", "ip"]
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.2)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/jobs.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=3600
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.2 CPUs=2 RealMemory=64000 Gres=gpu:2
PartitionName=main Nodes={host} Default=YES MaxTime=1440 State=UP
"""


def obstacle():
    """Why this machine cannot run the cluster, if it cannot."""
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        return f"{', '.join(missing)} not installed"
    if os.geteuid() != 0:
        return "not root"
    if subprocess.run(["unshare", "--net", "true"]).returncode:
        return "network namespaces are not permitted"
    return None


@contextmanager
def cluster():
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder, host = Path(name), os.uname().nodename.split(".")[0]
        folder.chmod(0o755)
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, host=host))
        for number in (0, 1):  # null devices stand for the GPUs
            try:
                os.mknod(folder / f"gpu{number}", stat.S_IFCHR | 0o666, os.makedev(1, 3))
            except PermissionError:
                (folder / f"gpu{number}").symlink_to("/dev/null")
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-1]\n")
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        # The plugin clears SLURM_CONF before a job's inner srun.
        (folder / "srun").write_text(
            f'#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec {shutil.which("srun")} "$@"\n'
        )
        (folder / "srun").chmod(0o755)
        env = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": f"{folder}:{os.environ['PATH']}"}

        def daemon(*command):
            process = stack.enter_context(subprocess.Popen(command, env=os.environ | env))
            stack.callback(process.terminate)
            return process

        holder = daemon("unshare", "--net", "sleep", "infinity")
        wait_until(lambda: Path(f"/proc/{holder.pid}/comm").read_text() == "sleep\n", holder)
        prefix = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]

        def run(*command):
            return subprocess.run(
                [*prefix, *command], env=os.environ | env, capture_output=True, text=True
            ).stdout

        run("ip", "link", "set", "lo", "up")
        run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
        files = {
            "socket": "socket",
            "key-file": "key",
            "pid-file": "pid",
            "log-file": "log",
            "seed-file": "seed",
        }
        munge = daemon(
            *prefix, "munged", "-F", "-f", *(f"--{o}={folder}/munge.{end}" for o, end in files.items())
        )
        wait_until((folder / "munge.socket").exists, munge)
        controller = daemon(*prefix, "slurmctld", "-D")
        daemon(*prefix, "slurmd", "-D")
        wait_until(lambda: run("sinfo", "-h", "-o", "%T").strip() == "idle", controller, seconds=120)
        stack.callback(run, "scancel", "--partition=main")
        yield SimpleNamespace(prefix=prefix, env=env, run=run)
