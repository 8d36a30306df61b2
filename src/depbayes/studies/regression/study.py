"""The regression study, as the workflow sees it."""

from depbayes.montecarlo.study import Study, imported_on_call
from depbayes.studies.regression import checks, contents
from depbayes.studies.regression.config import Config
from depbayes.studies.regression.run import Run

STUDY = Study(
    config=Config,
    run=Run,
    texts=contents.TEXTS,
    expand=checks.expand,
    check=checks.check,
    table_names=contents.table_names,
    figures=contents.figures,
    quoted=contents.QUOTED,
    tables=imported_on_call(f"{__package__}.summaries", "tables"),
    claims=imported_on_call(f"{__package__}.verdicts", "claims"),
)
