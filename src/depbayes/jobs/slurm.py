"""Following Slurm jobs to their end, where Snakemake's Slurm plugin would wait for ever.

Version 2.8 of the plugin loses its jobs after one round of failed status queries, and never gives
up on a job that Slurm has forgotten. No setting changes that, so we replace its status check.
"""

import os
import re
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from importlib.metadata import version
from typing import Any

_TRIED_VERSION = "2.8.0"
# Any other state is final. A job that Slurm will run again, after a preemption or a node's failure,
# is shown in one of these and not as PREEMPTED or NODE_FAIL.
_ALIVE_STATES = {
    *("PENDING", "CONFIGURING", "POWER_UP_NODE", "RUNNING", "RESIZING", "SIGNALING"),
    *("SUSPENDED", "STOPPED", "COMPLETING", "STAGE_OUT", "UPDATE_DB"),
    *("REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT", "EXPEDITING"),
}
_CLUSTER_RESOURCES = ("cluster", "clusters", "slurm_cluster")
_SECONDS_PER_QUERY = 60


def follow_slurm_jobs(error: type[Exception], patience_minutes: float = 30) -> None:
    """Make the Slurm plugin, if Snakemake has loaded it, survive outages and forgotten jobs.

    The new status check reads the plugin's private attributes, so a version of the plugin that we
    have not tried only gets a warning.

    Parameters
    ----------
    error
        Snakemake's `WorkflowError`, which it prints without a traceback.
    patience_minutes
        How long `squeue` may keep failing before the run stops with advice.
    """
    plugin = sys.modules.get("snakemake_executor_plugin_slurm")
    if plugin is None:
        return
    if (installed := version(plugin.__name__)) != _TRIED_VERSION:
        print(
            f"Warning: depbayes was not tried with version {installed} of Snakemake's Slurm plugin,"
            " and leaves it as it is. A run on Slurm may then wait for ever for a job that has"
            f" ended. To be safe, install snakemake-executor-plugin-slurm=={_TRIED_VERSION}.",
            file=sys.stderr,
        )
        return
    failing_since: float | None = None

    async def check_active_jobs(executor: Any, submissions: list[Any]) -> AsyncIterator[Any]:
        """Report the jobs that have ended, and yield the others."""
        nonlocal failing_since
        if not submissions:
            return
        try:
            states = _job_states(executor.run_uuid, submissions)
        except (OSError, subprocess.SubprocessError) as failure:
            if failing_since is None:
                failing_since = time.monotonic()
                cause = getattr(failure, "stderr", None) or failure
                executor.logger.warning(f"squeue failed, and will be asked again: {cause}")
            if time.monotonic() - failing_since > 60 * patience_minutes:
                raise error(
                    f"squeue has failed for {patience_minutes:g} minutes, and jobs may still be "
                    f"running. When Slurm is back, run `scancel --name {executor.run_uuid}`. Then "
                    "finish with `make resume` or `depbayes reproduce --resume`, and the same "
                    "arguments as before."
                ) from None
            for submission in submissions:
                yield submission
            return

        failing_since = None
        for submission in submissions:
            if not _report_if_ended(executor, submission, states.get(submission.external_jobid)):
                yield submission

    # The method belongs to Snakemake's interface for executors.
    plugin.Executor.check_active_jobs = check_active_jobs


def _job_states(run_name: str, submissions: list[Any]) -> dict[str, str]:
    """Return the state of each job of this run that Slurm still knows, by job id."""
    query = ["squeue", "--all", "--array", "--states=all", "--noheader", "--format=%i|%T"]
    query.append(f"--name={run_name}")
    clusters = {
        str(cluster)
        for submission in submissions
        for resource in _CLUSTER_RESOURCES
        if (cluster := submission.job.resources.get(resource))
    }
    if clusters:
        query.append(f"--clusters={','.join(sorted(clusters))}")
    # A filter such as SQUEUE_PARTITION would make a running job look forgotten.
    unfiltered = {key: value for key, value in os.environ.items() if not key.startswith("SQUEUE_")}
    answer = subprocess.run(
        query,
        env=unfiltered,
        capture_output=True,
        text=True,
        check=True,
        timeout=_SECONDS_PER_QUERY,
    )
    return dict(line.split("|") for line in answer.stdout.splitlines() if "|" in line)


def _report_if_ended(executor: Any, submission: Any, state: str | None) -> bool:
    """Tell Snakemake how a job ended, and return whether it has. A forgotten job has no state."""
    if state in _ALIVE_STATES:
        return False
    log = submission.aux["slurm_logfile"]
    # A job writes its files whole or not at all, so they show how a forgotten one ended.
    if state == "COMPLETED" or (state is None and all(map(os.path.exists, submission.job.output))):
        executor.report_job_success(submission)
        if not executor.workflow.executor_settings.keep_successful_logs:
            log.unlink(missing_ok=True)
    else:
        cause = _cause(state, log.read_text(errors="replace") if log.exists() else "")
        # Logged here, because Snakemake drops the message of a group's error.
        executor.logger.error(f"Slurm job {submission.external_jobid} did not finish: {cause}.")
        executor.report_job_error(submission, aux_logs=[str(log)])
    return True


def _cause(state: str | None, log: str) -> str:
    """Without control groups, only the log says that a job passed its memory."""
    advice = "To ask for more, set `resources: {{{}: …}}` on the method, or use `--set-resources`"
    if state == "OUT_OF_MEMORY" or re.search(
        "exceeded .*memory limit|oom.kill", log, re.IGNORECASE
    ):
        return f"it ran out of memory. {advice.format('mem_mb')}"
    if state == "TIMEOUT":
        return f"it ran out of time. {advice.format('seconds')}"
    return state or "Slurm no longer knows why"
