# Every job is a step of the plan, and its output is a receipt: see depbayes/jobs/provenance/receipts.py.

# Named through the environment, so that no command changes when the project is moved.
os.environ.update(DEPBAYES_PYTHON=sys.executable)
WORKER = '"$DEPBAYES_PYTHON" -P -m depbayes.jobs.worker {params.job:q} {log:q}'
ENVIRONMENT = str(Path(workflow.basedir, "environment.yml"))  # recorded with each result


wildcard_constraints:
    name=r"[\w.-]+",
    batch=r"[\w.-]+",
    block=r"\d+-\d+",
    mode=r"\w+",


def receipt(step):
    """The receipt of the job of this rule that the wildcards name."""
    return lambda wildcards: f"{WORK}/{step}/{'/'.join(wildcards)}.json"


def is_current(name):
    return workflow.is_main_process and not STATE.inspector.reason(name)


def waits_for(name, inputs):
    """A job's inputs. One that is out of date follows the new plan, and so runs again; one that
    is current ignores modification times, which copying a folder shuffles."""
    if not is_current(name):
        return [PLAN, *inputs]
    made = os.path.getmtime(name)
    return [ancient(PLAN), *(ancient(i) if os.path.getmtime(i) >= made else i for i in inputs)]


def inputs_of(step):
    def inputs(wildcards):
        name = receipt(step)(wildcards)
        return waits_for(name, STATE.plan.job(name).after)

    return inputs


def inputs_of_scores(wildcards):
    """The temporary files are as current as the scores that they lead to."""
    batch = STATE.plan.batches[wildcards.batch]
    modes = [wildcards.mode] if "mode" in wildcards.keys() else batch.modes
    scores = [f"{WORK}/evaluate/{wildcards.batch}/{wildcards.block}/{mode}.json" for mode in modes]
    return waits_for(min(scores, key=is_current), batch.after)


def inputs_of_aggregate(wildcards):
    name = receipt("aggregate")(wildcards)
    for scenario in STATE.plan.pilots:
        checkpoints.allocate.get(name=scenario)
    return waits_for(name, STATE.plan.inputs(STATE.plan.job(name)))


def inputs_of_publish(part):
    try:
        STATE.check_free(part)
    except InputError as error:
        sys.exit(f"Error: {error}")
    return waits_for(STATE.publishing(part).receipt, STATE.publishing(part).after)


def memory_of(step):
    """Each retry asks for more."""
    return lambda wildcards, attempt: attempt * STATE.plan.job(receipt(step)(wildcards)).megabytes


def minutes_of(step):
    return lambda wildcards, attempt: attempt * STATE.plan.job(receipt(step)(wildcards)).minutes


def everything_in(part):
    if not STATE.publishing(part):
        sys.exit("Error in the config: cases: there are none; add one under series or stations")
    return [PLAN, STATE.publishing(part).receipt]
