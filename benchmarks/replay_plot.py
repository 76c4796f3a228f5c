"""The replay's results as a picture."""

from matplotlib.figure import Figure

LINES = {
    "retrained": {"color": "#1f6feb", "label": "retrained"},
    "frozen": {"color": "#8b949e", "label": "never retrained"},
}


def plot(results, site, path):
    figure = Figure(figsize=(13, 3.8), layout="constrained")
    quality, precision, cost = figure.subplots(1, 3)
    periods = results["periods"]
    places = range(len(periods))
    for name, style in LINES.items():
        rows = [period[name] for period in periods]
        quality.plot(places, [row["ndcg@5"] for row in rows], marker="o", **style)
        shares = [row["applied_right"] / row["applied"] if row["applied"] else float("nan") for row in rows]
        precision.plot(places, shares, marker="o", **style)
    quality.plot(places[-1], periods[-1]["by_hand"]["ndcg@5"], "kx", label="tagstream train")
    quality.set_title(f"nDCG@5 on {site}")
    precision.axhline(results["target_precision"], color="black", linestyle=":", label="target")
    precision.set(title="Precision of applied tags", ylim=(0.5, 1.02))
    for axes in (quality, precision):
        axes.set_xticks(places, [period["from"][:7] for period in periods])
        axes.set_xlabel("period's start")
        axes.legend(frameon=False)

    runs = [results["first_training"], results["after_1_percent"], *(period["retrain"] for period in periods[:-1])]
    bars = cost.bar([f"{run['decisions']:,}" for run in runs], [run["cpu_seconds"] for run in runs], color="#1f6feb")
    bars[0].set_color("#8b949e")
    cost.bar_label(bars, fmt="%.0f")
    cost.set(title="CPU-seconds: first training, then each retrain", xlabel="decisions")
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
