"""The templates of all notes that commands emit.

A note reports a preprocessing step or a caveat on a result. Code that handles particular notes
checks their `kind`, never their text.
"""

from collections.abc import Iterable
from enum import Enum, unique

from bnlearn_cli.errors import format_list

_MAX_LISTED_NAMES = 20  # per note; further names are only counted


class Note(str):
    """A note's text, which is its `statement` followed by any advice.

    A note from a model file of an earlier format may have no `kind`.
    """

    __slots__ = ("kind", "statement")
    kind: NoteKind | None
    statement: str

    def __new__(cls, text: str, kind: NoteKind | None = None, statement: str | None = None) -> Note:
        note = super().__new__(cls, text)
        note.kind = kind
        note.statement = text if statement is None else statement
        return note

    def strip_advice(self) -> Note:
        return Note(self.statement, self.kind)


@unique
class NoteKind(Enum):
    """The kinds of note: an identifier, a template for the statement, and optional advice.

    Model files store the identifier, so it must never change. A setting is named by its Python
    keyword in backticks, which the command line replaces with the option. Model files also store
    the text: `formats.stored_notes` can strip earlier wordings of the advice only if they name a
    setting or a command.
    """

    def __init__(self, identifier: str, template: str, advice: str = "") -> None:
        self.identifier = identifier
        self.template = template
        self.advice = advice

    def __call__(self, **fields: str | float | Iterable[str]) -> Note:
        """Format the note with `fields`. An iterable of names becomes a comma-separated list."""
        formatted_fields = {
            key: value
            if isinstance(value, str) or not isinstance(value, Iterable)
            else _format_names(value)
            for key, value in fields.items()
        }
        statement = self.template.format(**formatted_fields)
        return Note(f"{statement} {self.advice}".rstrip(), self, statement)

    def build_notes(self, names: Iterable[str]) -> list[Note]:
        """Return a list with one note about `names`, or an empty list if `names` is empty."""
        names = list(names)
        return [self(names=names)] if names else []

    # Reading a file
    ENCODING = "encoding", "Read the text as {encoding}.", "`encoding` overrides that."
    ONE_COLUMN = "one_column", "Found only one column.", "`delimiter` sets the separator."
    LARGEST_SHEET = (
        "largest_sheet",
        "Read the largest sheet, {sheet} (of {names}).",
        "`sheet` picks another.",
    )
    LINES_ABOVE_TABLE = (
        "lines_above_table",
        "Skipped the preamble above the table, in line {names}.",
    )
    TITLES = "titles", "Skipped the title rows above the header."
    TWO_HEADER_ROWS = (
        "two_header_rows",
        "Named the columns from two header rows.",
        "`header_rows` overrides that.",
    )
    CAPTIONS = "captions", "Skipped captions or units below the header."
    POSSIBLE_CAPTION = (
        "possible_caption",
        "Treated the atypical row below the header as data.",
        "If it is a caption, add `header_rows=2`.",
    )
    EMPTY_ROWS = "empty_rows", "Skipped {rows}."
    REPEATED_HEADER = "repeated_header", "Skipped {rows} repeating the header."
    TOTALS = "totals", "Skipped row {row:,}, which holds totals or a footnote."

    # Preprocessing columns
    EXCLUDED_COLUMNS = "left_out", "Excluded {names}.", "`categorical` or `numeric` keeps a column."
    LABEL_VARIANTS = (
        "spellings",
        "Merged label variants in {names}.",
        "`verbatim` keeps them apart.",
    )
    INDICATORS = (
        "indicators",
        "Merged the indicator columns {names} into the variable {stem}.",
        "`categorical` keeps them apart.",
    )
    BINS = "bins", "Binned {names}.", "`bins` and `categorical` change that."
    POOLED = (
        "pooled",
        "Pooled unique text values and contact details into the state (other), in {names}. Their "
        "rows still count.",
        "A schema's states keep them apart.",
    )
    UNIVARIATE_OUTLIERS = (
        "far_values",
        "Found an extreme outlier in {names}, which is included in any mean.",
        "If it is a missing-value code, pass it to `missing`.",
    )
    CONSTANTS = "constants", "Constant columns, which get no edges: {names}."
    MISSING_VALUES = "gaps", "Missing values: {names}.", "No row is dropped."
    MISSING_TOKENS = (
        "gap_marks",
        "Treated as missing values: {names}.",
        "`not_missing` makes such a token a state.",
    )
    MISSING_AS_STATE = "gap_states", "Missing values count as a state in {names}."
    NOT_APPLICABLE = (
        "not_applicable",
        "Another variable determines when these are missing, so there they have the state "
        "(not applicable), and are not imputed: {names}.",
    )
    POSSIBLE_FREQUENCIES = (
        "possible_frequencies",
        "All rows are distinct even without {name}, which was read as a variable.",
        "If it holds row frequencies, pass it to `weight`.",
    )
    SURVEY_WEIGHTS = (
        "survey_weights",
        "With the weights in {name}, {rows:,} rows have an effective sample size of {worth:,.0f}.",
    )
    INTERVENTIONS = (
        "interventions",
        "Rows with an intervention on a variable are excluded from its probability table: {names}.",
    )
    UNSEEN_STATES = (
        "unseen_states",
        "Kept states that the graph declares but that do not occur in the data: {names}.",
    )
    UNMATCHED_STATES = (
        "other_states",
        "None of the declared states of {names} occur in the data, so the observed states are "
        "used.",
    )

    # Clustered and serially correlated rows
    CLUSTERED = (
        "grouped",
        "The rows are clustered by {name}, in {units:,} clusters. Tests, intervals and folds "
        "account for that.",
        "`group` names another column, and `independent_rows` turns it off.",
    )
    SERIALLY_CORRELATED = (
        "serial",
        "The rows form a time series, ordered by {name}. Tests, intervals and folds account for "
        "serial correlation.",
        "fit `lags` learns lagged dependencies, and `independent_rows` turns it off.",
    )
    DUPLICATE_ROWS = (
        "copied_rows",
        "Duplicate rows are kept in one fold, so {rows:,} rows count as {units:,}.",
    )
    INCOMPLETE_LAGS = (
        "no_full_past",
        "Each row is modelled together with the {steps} before it. That leaves {rows} to supply "
        "only lagged values.",
    )
    SEASON = "season", "{name} is the phase of a seasonal cycle of {period:g} steps."
    LAGS_NOT_GIVEN = (
        "past_not_given",
        "A dynamic network conditions on its lagged variables. This answer assumes that {names} "
        "are independent of each other.",
        "Give their values, or use bnlearn forecast.",
    )
    CALENDAR_COLUMNS = (
        "calendar_columns",
        "These columns are functions of the date, so a forecast computes them: {names}.",
    )
    DURATIONS = (
        "durations",
        "Read durations and times of day as {unit}, with 12:30 as hours and minutes: {names}.",
    )
    KNOWN_FUTURE = "known_future", "Treated as known from the data, up to {steps} ahead: {names}."
    STALE_EQUATIONS = (
        "stale_equations",
        "The regressions for numeric predictions still describe the earlier rows.",
    )
    UNLIKELY_FUTURE = (
        "unlikely_future",
        "The known future values at step {step} are very unlikely under the model, so the forecast "
        "from that step on is imprecise.",
    )

    # Reading data for an existing network
    FILE_WEIGHTS = "file_weights", "The rows are weighted by the weights stored in the file."
    WEIGHTS_AS_FITTED = "weights_as_fitted", "Used {name} as the weights, as the fit did."
    ABSENT_COLUMNS = (
        "absent_columns",
        "The data have no column for {names}, so those count as missing values.",
    )
    STATES_ADDED = (
        "states_added",
        "{name} has states that the model lacks, added to the tables: {names}.",
    )
    STATES_AS_MISSING = (
        "states_as_gaps",
        "{name} has states that the model lacks, read as missing values: {names}.",
    )

    # Learning
    DUPLICATE_COLUMNS = (
        "copies",
        "These columns are duplicates, and the first takes all the edges: {names}.",
    )
    OUTLIER_ROWS = (
        "wild_rows",
        "These rows are multivariate outliers: {names}. Tests of continuous variables exclude "
        "them, but the probability tables include them.",
        "Check them for errors.",
    )
    OUTLIER_STEPS = (
        "wild_steps",
        "These rows are multivariate outliers, and count as missing time steps: {names}.",
        "Check them for errors.",
    )
    EXOGENOUS_BY_NAME = (
        "common_sense",
        "Treated {names} as exogenous, based on the column names.",
        "Tiers of your own overrule that, and so does caused = true in a schema.",
    )
    OVERRULED_COLLIDERS = (
        "overruled_colliders",
        "Stronger evidence or knowledge overruled these edge orientations: {names}.",
    )
    EDITED_GRAPH = "edited_graph", "Edited the graph: {names}."
    PAG_NOT_KEPT = (
        "pag_not_kept",
        "Only the DAG of the given model is kept, not its partial ancestral graph.",
    )
    NOT_IN_GRAPH = "not_in_graph", "Not in the given graph, and so without edges: {names}."
    UNSUPPORTED_EDGES = (
        "unsupported_edges",
        "Kept as asked, though the data do not support them: {names}.",
    )
    PROBIT_NOT_CONVERGED = (
        "probit_not_converged",
        "A regression for {names} did not converge, so its edges may look weaker than they are.",
    )
    EM_NOT_CONVERGED = (
        "em_not_converged",
        "Expectation maximisation for the missing values had not converged after {cycles} cycles. "
        "An expected count still changed by {change:.2g} standard errors.",
    )
    NO_TARGET_VALUE = "no_target_value", "Excluded {rows} with no value for {target}."
    MISSINGNESS_AS_PREDICTOR = (
        "gaps_predict",
        "To predict {target}, missingness counts as a state of {names}.",
    )
    NOT_CAUSAL = (
        "not_causal",
        "The graph and the tables were chosen to predict {target}. Its edges are not causes.",
    )

    NO_FACTORS = (
        "no_factors",
        "No group of columns indicates a latent common cause, so there are no factors.",
    )
    LATENT = (
        "latent",
        "{name} is a latent variable, with the states {states}. The state {top} is associated with "
        "{names}.",
    )
    UNIDENTIFIED = (
        "unidentified",
        "The data cannot identify {name}: {reason}. Very different probability tables would fit "
        "equally well, and only an expert prior can choose among them.",
    )
    LATENT_IMPUTED = (
        "latent_imputed",
        "The latent values of {names} were imputed from the model, which favours the model.",
    )

    # Expert priors
    EXPERT_CPTS = (
        "written_tables",
        "These probability tables were specified by an expert, not learned: {names}.",
    )
    EXPERT_PRIOR = (
        "beliefs_as_prior",
        "The expert tables of {names} are the prior, which the data update.",
    )
    CASES_REFITTED = (
        "cases_refitted",
        "These probability tables have case counts, so they were refitted: {names}.",
        "Write worth in place of cases to make one the prior.",
    )
    DEFAULT_EQUIVALENT_SAMPLE_SIZE = (
        "usual_worth",
        "No equivalent sample size (worth) is stated for {names}, so each table row counts as "
        "{rows:g} rows of data.",
    )
    PRIOR_DATA_CONFLICT = (
        "contradicted",
        "The data contradict the expert tables of {names}.",
        "bnlearn check says where.",
    )
    EXACT_CPTS = (
        "exact_tables",
        "The intervals treat the tables of {names} as exact, since they state no equivalent sample "
        "size (worth).",
    )
    UNIFORM_CPTS = (
        "empty_tables",
        "The tables of {names} have no probabilities or counts yet, so they are uniform.",
    )
    UNIDENTIFIED_CPTS = (
        "rests_on_unidentified",
        "The data cannot identify the tables of {names}. An answer about a latent variable, or "
        "about an intervention, may depend on an arbitrary choice among those that fit.",
    )

    # Decisions
    DECISIONS_IGNORED = (
        "decisions_ignored",
        "This command ignores the model's decisions and utilities.",
        "Use decide.",
    )
    INFORMATION_VALUE_SKIPPED = (
        "not_valued",
        "Too large to compute the value of information of {names}.",
    )

    # Updating
    UPDATED = "updated", "Updated with {rows:,} more rows."
    CPTS_AS_PRIOR = (
        "tables_as_prior",
        "The model had no counts, so each row of its tables counts as {rows:g} rows of data.",
        "`prior_rows` changes that.",
    )
    STALE_PRIOR = (
        "stale_prior",
        "The prior was tuned to the earlier rows.",
        "Fitting all the rows again would predict better.",
    )
    STALE_PROBABILITIES = (
        "stale_probabilities",
        "The edge probabilities still describe the rows that the graph was learned from.",
    )
    STALE_CMI = "stale_cmi", "The edge test statistics still describe the earlier rows."

    # Tests and checks
    COMPLETE_ROWS_WEIGHTED = (
        "complete_rows_weighted",
        "Missingness depends on {names}, so the complete rows are weighted to represent all rows.",
    )
    NEVER_COMPLETE = (
        "never_complete",
        "Missingness depends on {names}, and some strata have no complete rows, so the test does "
        "not cover all rows.",
    )
    SCORES_USE_IMPUTATION = (
        "scores_fill_gaps",
        "The scores use counts with the missing values imputed.",
    )
    ONLY_IN_ONE = "only_in_one", "Only {path} has {names}."

    # Queries
    SPLIT_BIN = (
        "split_bin",
        "The range splits the bin {state} of {name}, so {share:.0%} of that bin is assumed to lie "
        "within it.",
    )
    SAMPLED = (
        "sampled",
        "Too large for exact inference, so sampled: {samples:,} samples, with an effective sample "
        "size of {worth:,.0f}. The Monte Carlo error does not measure the model's uncertainty.",
    )
    NO_INTERVALS = "no_intervals", "Too large for credible intervals."
    EMPIRICAL_MISMATCH = (
        "departs_from_rows",
        "The empirical frequency of {name}={state} is {share:.1%}. The model differs because of "
        "its prior, or of dependencies that its graph omits, which bnlearn check lists.",
    )
    AVERAGED_ORIENTATIONS = (
        "mean_of_directions",
        "The data do not determine the direction of {names}, and the answer depends on it. It is "
        "the weighted mean over the orientations.",
        "Give prior knowledge with fit `tiers` or `require`.",
    )
    ORIENTATIONS_FROM_FILE = (
        "arrows_as_filed",
        "This answer orients {names} as in the file. Data alone could not determine that.",
    )
    ASSUMES_CAUSAL_SUFFICIENCY = (
        "assumes_no_hidden_causes",
        "This answer assumes no latent confounders.",
        "bnlearn effect allows for them.",
    )
    NO_PATH = (
        "no_path",
        "No directed path leads from {name} to {names}, so intervening on it has no effect. That "
        "is an assumption of the graph, not a finding: the interval excludes any effect that was "
        "too weak for an edge.",
    )
    NO_UNBLOCKED_PATH = (
        "no_free_path",
        "No directed path that avoids the other intervened variables leads from {name} to {names}, "
        "so intervening on it has no effect. That is an assumption of the graph, not a finding: "
        "the interval excludes any effect that was too weak for an edge.",
    )
    STATE_NEVER_SEEN = (
        "state_never_seen",
        "The data never show {name}={state}, so the answer is extrapolated.",
    )
    STATE_UNSEEN_IN_STRATUM = (
        "state_unseen_in_like_rows",
        "For {share:.0%} of the rows, the data never show {name}={state} in a row with the same "
        "{names}. For them the answer is extrapolated.",
    )
    INFLUENCE_SAMPLED = (
        "influence_sampled",
        "Too large for exact inference, so these are sampled, and have Monte Carlo error: {names}.",
    )

    # Prediction
    IMPOSSIBLE_ROWS = (
        "impossible_rows",
        "No prediction for {rows} with zero probability under the model.",
    )
    SAMPLED_ROWS = (
        "sampled_rows",
        "Too many missing values for exact inference, so sampled: {rows}.",
    )
    ROWS_TOO_RARE = (
        "rows_too_rare",
        "No prediction for {count:,} of those, whose values are too rare to sample.",
    )
    UNIMPUTED_ROWS = (
        "unfilled_rows",
        "Too many missing values for exact inference in {rows}, left unimputed.",
    )
    SCORED = "scored", "Against {name} in {rows}: {scores}. Scores on training rows are optimistic."
    FREQUENCIES_IN_FOLDS = (
        "frequencies_in_folds",
        "A row with a frequency weight counts as that many cases, which go to different folds.",
        "If it is one case with a survey weight, these scores are optimistic; use "
        "`sampling_weight`.",
    )

    # Effects
    UNOBSERVED = "unobserved", "The data lack {names}, so those count as unobserved."
    OUTCOME_NOT_EXOGENOUS = (
        "outcome_not_exogenous",
        "The fit treated {y} as exogenous, based on its name. This answer allows {x} to cause it.",
        "To learn the graph that way, put the outcome last in `tiers`.",
    )
    APPLICABLE_ROWS = (
        "applicable_rows",
        "The estimate is for the rows in which {name} is applicable.",
    )
    SELECTED_POPULATION = (
        "among_selected",
        "The data are selected by {names}, so any effect applies to the selected population.",
    )
    OTHER_INTERVENTIONS_EXCLUDED = (
        "others_were_set",
        "Rows with an intervention on a variable other than {x} are excluded.",
    )
    INCOMPLETE_ROWS = (
        "incomplete_rows",
        "Excluded {rows} with a missing value in {names}, which assumes that they do not differ "
        "systematically from the complete rows.",
    )
    IMPUTED = (
        "imputed",
        "The missing values in {names} were imputed {count} times, from the other columns. The "
        "interval accounts for that.",
    )
    DUPLICATES_NOT_ADJUSTED = (
        "copies_not_adjusted",
        "Not adjusted for {names}, a duplicate of the treatment or the outcome.",
    )
    SPARSE_SUBGROUPS = (
        "thin_subgroups",
        "Too few rows in some arm to estimate an effect in the subgroups {names}.",
    )
    POST_TREATMENT_SUBGROUPS = (
        "subgroups_follow",
        "By the graph {name} may be affected by {x}, so comparisons of its subgroups may be "
        "biased.",
    )
    MEDIATOR_ASSUMED = (
        "mediator_assumed",
        "The direct and indirect effects assume that every common cause of {name} and {y} is "
        "adjusted for. Not even a randomised trial guarantees that.",
    )
    INSTRUMENT_ASSUMED = (
        "instrument_assumed",
        "The estimate assumes that {name} affects {y} only through {x}, and shares no cause with "
        "{y} beyond those adjusted for. The data cannot test that.",
    )
    WEAK_INSTRUMENT = (
        "weak_instrument",
        "{name} is a weak instrument: its first-stage F is {f:.1f}, under 10. The estimate may be "
        "biased, and its interval too narrow.",
    )
    NO_INSTRUMENT = (
        "no_instrument",
        "By the graph, {name} is not a valid instrument for this effect.",
    )
    INSTRUMENTS = "instruments", "By the graph, these are valid for `instrument`: {names}."
    WITHIN_CLUSTERS = (
        "within_units",
        "Compared within each {name}. Clusters in which {x} varies most have the most weight.",
    )
    OUTCOME_WEIGHTED = (
        "outcome_weighted",
        "The rows in which {y} is observed are weighted to represent similar rows in which it is "
        "missing.",
    )
    NO_MEAN = (
        "no_mean",
        "{y} has no mean, since {names} is not numeric.",
        "If that is a missing-value token, pass it to `missing`.",
    )
    REGRESSION_NOT_CONVERGED = (
        "regression_not_converged",
        "A regression behind this estimate did not converge, so its interval may be too narrow.",
    )
    PATH_MAY_BE_CONFOUNDED = (
        "path_may_be_confounded",
        "The effect is not identified: a latent confounder may account for what looks like a "
        "causal path.",
        "A model fitted without `hidden_causes` assumes that there is none.",
    )
    INVALID_SET = (
        "invalid_set",
        "By the graph, your set does not identify the effect{condition}: {flaw}.",
    )
    NO_VALID_SET = (
        "no_valid_set",
        "No observed set identifies the effect{condition}. Even with all, {flaw}.",
    )
    ORDER_ASSUMED = (
        "order_supposed",
        "The estimate assumes that {x} precedes {y}. Of the posterior graph samples, {forward:.0%} "
        "have a path in that direction, and {backward:.0%} in the reverse direction.",
    )
    UNDETERMINED_ORIENTATIONS = (
        "open_directions",
        "The data do not determine the direction of {names}, and the answer depends on it.",
        "Give prior knowledge with fit `tiers` or `require`.",
    )
    WEAK_EFFECT_ALLOWED = (
        "faint_effect_allowed",
        "The graph has no path from {x} to {y}{reverse}. The estimate allows for a weak direct "
        "effect.",
    )
    NO_EFFECT_ASSUMED = (
        "no_effect_assumed",
        "The graph has no path from {x} to {y}{reverse}. The zero effect is its assumption, not a "
        "finding.",
    )
    MORE_SETS = "more_sets", "Only {count} minimal sets are listed. There may be more."
    POOR_OVERLAP = (
        "poor_overlap",
        "Poor overlap: in {share:.0%} of the rows, the propensity score of a state of {x} is under "
        "a tenth of its prevalence. For them the estimate is largely extrapolated.",
    )

    # Writing other tools' formats
    LOST_ON_EXPORT = (
        "lost_on_export",
        "{format} does not store {names}.",
        "JSON keeps the whole model.",
    )
    ONLY_THE_DAG = (
        "only_the_dag",
        "{format} stores only the DAG. Its arrows must not be read as causes.",
    )
    XDSL_ROW_ORDER = (
        "xdsl_row_order",
        "GeNIe and pgmpy read this file. pyAgrum 3.3 misorders its table rows; use BIF for "
        "pyAgrum.",
    )
    NAMES_SANITIZED = (
        "respelled",
        "Sanitized names for other tools: {names}. bnlearn restores the originals, and XMLBIF "
        "needs no sanitizing.",
    )


def _format_names(names: Iterable[str]) -> str:
    return format_list(names, _MAX_LISTED_NAMES)
