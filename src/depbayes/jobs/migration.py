"""Reading the plan that version 0.2 wrote, so that its scores load with nothing computed again."""

from typing import Any


def from_format_2(old: dict[str, Any]) -> dict[str, Any]:
    """The fields of a plan that says where the scores are. No job can be run from it.

    There, each run had a folder of scores to itself, and the runs of a batch shared receipts.
    """
    scores: dict[str, Any] = {}
    entries = []
    for entry in old["entries"]:
        places = {}
        for method, folder in entry["folders"].items():
            batch = old["batches"][entry["batches"][method]]
            name = folder.removeprefix("results/")
            # A sweep of the replicates gave one folder several batches.
            name += "/." * sum(key.startswith(name) for key in scores)
            places[method] = name, 0
            scores[name] = {
                **{key: batch[key] for key in ("scenario", "replicates", "modes")},
                "runs": [_run(batch["runs"][folder])],
                "splits": [(batch["first_block"], batch["largest_block"])],
                "receipts": entry["batches"][method],
            }
        formulas = {name: (file, "") for name, file in entry["formulas"].items()}
        entries.append(
            {"run": _run(entry["run"]), "scenario": entry["scenario"]}
            | {"scores": places, "formulas": formulas}
        )
    pilots = {
        receipt: {key: job[key] for key in ("rule", "name", "task")}
        | {"outputs": [job["task"]["file"]]}
        for receipt, job in old["jobs"].items()
        if job["rule"] == "allocate"
    }
    kept = {key: old[key] for key in ("versions", "home", "project", "search_path", "source")}
    return kept | {"entries": entries, "scores": scores, "jobs": pilots}


def _run(old: dict[str, Any]) -> dict[str, Any]:
    module = old["module"]
    return {
        "kind": f"{module}.run:Run" if module.startswith("depbayes.") else f"{module}:Run",
        "fields": old["fields"],
        "searched": (old["searched"], "") if old["searched"] else None,
    }
