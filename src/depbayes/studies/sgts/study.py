"""The spatial study, as the workflow sees it."""

from depbayes.montecarlo.study import Study, imported_on_call
from depbayes.studies.sgts import checks, contents, formulas, stations
from depbayes.studies.sgts.config import Config
from depbayes.studies.sgts.run import Run

STUDY = Study(
    config=Config,
    run=Run,
    texts=contents.TEXTS,
    expand=stations.expand,
    check=checks.check,
    check_together=checks.check_together,
    formulas=formulas.formulas,
    search=formulas.search,
    table_names=contents.table_names,
    figures=contents.figures,
    quoted=contents.QUOTED,
    has_findings=contents.has_findings,
    tables=imported_on_call(f"{__package__}.summaries", "tables"),
    claims=imported_on_call(f"{__package__}.verdicts", "claims"),
    findings=imported_on_call(f"{__package__}.verdicts", "findings"),
    headline=imported_on_call(f"{__package__}.summaries", "headline"),
    remarks=imported_on_call(f"{__package__}.summaries", "remarks"),
)
