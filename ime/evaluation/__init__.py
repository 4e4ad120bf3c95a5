"""The metrics of `ime eval`, and the fitting of ranking weights for `ime tune`."""

type MetricValue = float | int | str | None
type Metrics = dict[str, MetricValue]  # by metric name, which is a key of `ime eval --json`
type EvaluationResults = dict[str, Metrics]  # by the path of the evaluation set
