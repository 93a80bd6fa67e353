"""The examples' real commands, with the variables that their engines set, on local folders."""

import re
from pathlib import Path

import pytest
import yaml
from pictures import files_in, noise, save
from programs import environment, run

EXAMPLES = Path(__file__).parents[2] / "docker/examples"
SCRIPT = EXAMPLES / "slurm-array.sh"
NAMES = sorted(f"{number % 3}/{number}.png" for number in range(20))


@pytest.fixture
def source(tmp_path):
    for name in NAMES:
        save(tmp_path / "raw" / name, noise(2, 32, 3))
    return tmp_path / "raw"


def slurm_task(index, array, *arguments, **variables):
    slurm = {"ID": index, "COUNT": len(array), "MIN": min(array), "MAX": max(array)}
    variables |= {f"SLURM_ARRAY_TASK_{name}": str(value) for name, value in slurm.items()}
    return run(SCRIPT, *arguments, env=environment(SLUICE_BACKEND="cpu", **variables))


def slurm_array():
    """Gives the number of tasks, and a function that runs one."""
    first, last = map(int, re.search(r"#SBATCH --array=(\d+)-(\d+)", SCRIPT.read_text()).groups())
    array = range(first, last + 1)
    return len(array), lambda index, source, out: slurm_task(
        array[index], array, source, "-o", out, "-f", "box", SLUICE_SERVER="unix:absent"
    )


def indexed_job():
    """Likewise."""
    job = yaml.safe_load((EXAMPLES / "indexed-job.yaml").read_text())["spec"]
    (container,) = job["template"]["spec"]["containers"]

    def run_pod(index, source, out):
        variables = {each["name"]: each["value"] for each in container["env"]}
        variables |= {"JOB_COMPLETION_INDEX": str(index), "SLUICE_BACKEND": "cpu"}
        folders = iter((source, out))
        command = [
            re.sub(r"s3://.*", lambda _: str(next(folders)), word)
            for word in container["command"] + container["args"]
        ]
        command = [re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], w) for w in command]
        return run(*command, env=environment(**variables))

    return job["completions"], run_pod


@pytest.mark.parametrize("engine", [slurm_array, indexed_job])
def test_the_shards_filter_each_image_once_and_a_retry_only_what_is_missing(
    engine, source, tmp_path
):
    count, run_shard = engine()
    shards = []
    for index in range(count):
        done = run_shard(index, source, tmp_path / str(index))
        assert done.returncode == 0, done.stderr
        shards.append(files_in(tmp_path / str(index)))
    assert sorted(name for shard in shards for name in shard) == NAMES

    index = shards.index(max(shards, key=len))
    assert len(shards[index]) < len(NAMES)
    lost, kept, *_ = (tmp_path / str(index) / name for name in shards[index])
    inode = kept.stat().st_ino
    lost.unlink()
    assert run_shard(index, source, tmp_path / str(index)).returncode == 0
    assert lost.exists()
    assert kept.stat().st_ino == inode


def test_slurm_repeats_chosen_shards_of_the_whole_job(source, tmp_path):
    whole, again = tmp_path / "whole", tmp_path / "again"
    assert slurm_task(1, range(3), source, "-o", whole).returncode == 0
    assert slurm_task(1, [1], source, "-o", again, SHARDS="3").returncode == 0
    assert files_in(again) == files_in(whole) != []


@pytest.mark.parametrize("array", [[2, 5], range(1, 9), range(0, 8, 2)])
def test_slurm_refuses_an_array_that_would_leave_images_out(array, source, tmp_path):
    done = slurm_task(2, array, source, "-o", tmp_path / "out")
    assert done.returncode == 2
    assert "SHARDS" in done.stderr
    assert not (tmp_path / "out").exists()


def test_slurm_gets_the_commands_exit_status(source, tmp_path):
    (source / "broken.png").write_text("no picture")
    assert slurm_task(0, [0], source, "-o", tmp_path / "out").returncode == 1
    assert slurm_task(0, [0], source, "-o", tmp_path / "out", "-f", "blurr").returncode == 2
