"""What each Slurm state means for a job. `tests/slurm` runs the same check on a real cluster."""

import asyncio
import sys
from types import ModuleType
from unittest.mock import Mock

import pytest

from depbayes.jobs import slurm


def patched_executor(monkeypatch, version):
    plugin = ModuleType("snakemake_executor_plugin_slurm")
    plugin.Executor = type("Executor", (), {})
    monkeypatch.setitem(sys.modules, plugin.__name__, plugin)
    monkeypatch.setattr(slurm, "version", lambda _: version)
    slurm.follow_slurm_jobs(RuntimeError)
    return plugin.Executor


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ("COMPLETED", "success"),
        ("PREEMPTED FAILED CANCELLED TIMEOUT NODE_FAIL OUT_OF_MEMORY BOOT_FAIL DEADLINE", "error"),
        ("A_STATE_OF_A_LATER_SLURM", "error"),
        ("PENDING CONFIGURING RUNNING SUSPENDED STOPPED COMPLETING STAGE_OUT", "waiting"),
        ("REQUEUED REQUEUE_HOLD REQUEUE_FED SPECIAL_EXIT RESV_DEL_HOLD", "waiting"),
    ],
)
def test_a_job_is_awaited_until_its_state_is_final(monkeypatch, tmp_path, states, expected):
    check = patched_executor(monkeypatch, "2.8.0").check_active_jobs

    async def outcomes():
        executor, job = Mock(), Mock(external_jobid="7", aux={"slurm_logfile": tmp_path / "log"})
        waiting = [each async for each in check(executor, [job])]
        success, error = executor.report_job_success.called, executor.report_job_error.called
        return {"waiting": waiting == [job], "success": success, "error": error}

    for state in states.split():
        monkeypatch.setattr(slurm, "_job_states", lambda *_, state=state: {"7": state})
        assert [name for name, seen in asyncio.run(outcomes()).items() if seen] == [expected], state


def test_an_untried_plugin_is_left_as_it_is(monkeypatch, capsys):
    executor = patched_executor(monkeypatch, "2.9.0")
    assert not {"check_active_jobs", "get_job_exec_suffix"} & vars(executor).keys()
    assert "not tried with version 2.9.0" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("state", "log", "key"),
    [
        ("OUT_OF_MEMORY", "", "mem_mb"),
        ("CANCELLED", "Job 7 exceeded memory limit (9 > 8), being killed", "mem_mb"),
        ("TIMEOUT", "", "seconds"),
    ],
)
def test_a_job_that_passed_a_limit_names_the_key_to_raise(state, log, key, tmp_path):
    (file := tmp_path / "log").write_text(log)
    assert slurm._report_if_ended(executor := Mock(), Mock(aux={"slurm_logfile": file}), state)
    assert f"resources: {{{key}: " in executor.logger.error.call_args.args[0]
