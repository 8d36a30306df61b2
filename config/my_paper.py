"""Your own figures and tables, which the config names under `paper`.

An edit here makes them again, and simulates nothing. To try one in a notebook, give it
`depbayes.read_results(".")`.
"""


def spread(results, figure):
    """Draw on a Matplotlib figure that has the paper's width and style."""
    first = results.measures.iloc[0]
    rows = results.replicates(**first[["study", "scenario", "setting", "design", "measure", "n"]])
    axes = figure.subplots()
    for (method, mode), each in rows.dropna(subset="value").groupby(["method", "sigma_mode"]):
        axes.ecdf(each["value"], label=f"{method}, Σ {mode}" if mode else method)
    axes.set(xlabel=f"{first['measure']} at n = {first['n']}", ylabel="Share of the replicates")
    axes.legend()


def worst(results):
    """Return a DataFrame. A column NAME_se is typeset with NAME."""
    first, rows = results.measures.iloc[0], results.measures
    rows = rows[(rows["scenario"] == first["scenario"]) & (rows["measure"] == first["measure"])]
    rows = rows.sort_values("value", ascending=False).drop_duplicates(["method", "sigma_mode"])
    names = {
        "method": "Method",
        "sigma_mode": "Σ",
        "n": "n",
        "value": "Loss",
        "value_se": "Loss_se",
    }
    return rows[list(names)].rename(columns=names)
