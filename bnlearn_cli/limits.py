"""The documented limits. Input that exceeds one is rejected before memory is allocated for it."""

MAX_COLUMNS = 10_000
MAX_STATES = 1_000
MAX_DATA_CELLS = 2_000_000_000  # rows × columns
MAX_CASES = 10**12  # the total count of a frequency table
MAX_EXPANDED_CELLS = 20_000_000  # a larger frequency table is not expanded to one row per case
MAX_FILE_BYTES = 1 << 35
MAX_PARENTS = 16
MAX_CPT_CELLS = 1 << 20  # per variable
MAX_CONTINGENCY_CELLS = 1 << 27  # in the contingency table of one `test` or `entropy`
MAX_INFERENCE_CELLS = 1 << 28  # in an exact query's messages; above it, sampling is used
MAX_INFERENCE_OPERATIONS = 1 << 33  # the cells in all its elimination steps, likewise
MAX_ORIENTATIONS = 256  # of the undirected edges at the intervened variables
MAX_QUERY_CELLS = 100_000  # the joint states of a query's targets
MAX_TREATMENT_STATES = 50
MAX_EFFECT_TERMS = 3_000  # in the regressions behind an effect
MAX_LAGS = 100
MAX_FORECAST_STEPS = 10_000
MAX_FORECASTS = 1_000_000  # clusters × steps × series
MAX_REPORT_CELLS = 500_000  # in the junction tree of a report's live probabilities
MAX_MODEL_BYTES = 1 << 29
