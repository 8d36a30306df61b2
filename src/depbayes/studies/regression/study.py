"""The regression study, as the workflow sees it."""

from depbayes.montecarlo.study import Study, imported_on_call
from depbayes.studies.regression import checks, contents, data_run
from depbayes.studies.regression.run import Run
from depbayes.studies.regression.section import Config

STUDY = Study(
    config=Config,
    run=Run,
    texts=contents.TEXTS,
    expand=checks.expand,
    check=checks.check,
    check_together=data_run.check_total_size,
    table_names=contents.table_names,
    figures=contents.figures,
    quoted=contents.QUOTED,
    line=contents.line,
    headline=imported_on_call(f"{__package__}.summaries", "headline"),
    tables=imported_on_call(f"{__package__}.summaries", "tables"),
    claims=imported_on_call(f"{__package__}.verdicts", "claims"),
)
