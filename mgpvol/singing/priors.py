"""The default model's priors: one set for every singer, language and amount of singing.

Each row of a table is a term: a shape in time, then the contexts that it is crossed with. Its four numbers are the
term's prior standard deviation in the trend, in the log scale, in a state's own mean and in the gate; 0 leaves it out.
Means are in units of 7 dB or 90 cents. The sizes are those that the evidence of seven singers' training takes gave,
times a factor for each column that cross-validation chose, and rounded.
"""

from collections.abc import Mapping

from mgpvol.mixture.states.state import State

SizeTable = Mapping[str, tuple[float, float, float, float]]

DB_UNIT, CENTS_UNIT = 7.0, 90.0

# The last state is the usual one. The others get the tables' own means and gates.
VOLUME_STATES = (
    State("silent", mean=-3.5, scale=1.0, log_odds=-2.5, correlation=0.6, sounding=False),
    State("passing", mean=-1.2, scale=0.7, log_odds=-1.2, correlation=0.6, sounding=False),
    State("sounding", mean=0.1, scale=0.4, correlation=0.75),
)
# With one state below the note and one above, the two trade places in glides, and chains disagree.
PITCH_STATES = (State("astray", mean=-0.5, scale=1.5, log_odds=-1.8), State("on_the_note", scale=0.4))
# For any other target, in units of its own standard deviation.
GENERAL_STATES = (State("unusual", scale=1.5, log_odds=-2.0), State("usual", scale=0.5, correlation=0.7))

VOLUME_SIZES: SizeTable = {
    "level closing": (0.05, 0.03, 0, 0.2),
    "level log_length": (0, 0.04, 0, 0),
    "level motif": (0, 0, 0, 0.5),
    "level opening": (0.05, 0.04, 0, 0.15),
    "level pace": (0.05, 0, 0, 0.4),
    "level phrase_place": (0.03, 0.03, 0, 0.1),
    "level phrase_since": (0.04, 0.04, 0, 0.15),
    "level phrase_until": (0.04, 0.03, 0, 0),
    "level pitch": (0.2, 0.07, 0, 0),
    "level register": (0.15, 0, 0, 0),
    "level relative_pitch": (1, 0.15, 0.4, 0.5),
    "level step_from": (0.05, 0.03, 0, 0),
    "level step_to": (0.04, 0.03, 0, 0),
    "level vowel": (0.2, 0.1, 0.1, 0.15),
    "level vowel mid_pitch": (0.15, 0, 0, 0.3),
    "onset": (0, 0.03, 0, 0),
    "onset opening": (0.05, 0, 0, 0.7),
    "onset opening_depth": (0.05, 0.15, 0.3, 1),
    "onset rest_before": (0.04, 0, 0, 0),
    "onset rough_step_from": (0.05, 0, 0, 0.7),
    "onset vowel": (0.05, 0, 0, 0.4),
    "onset vowel_before": (0.04, 0, 0, 0.3),
    "onset opening_depth rough_log_length": (0.04, 0, 0, 0),
    "onset opening_depth vowel": (0.07, 0, 0, 0.5),
    "offset": (0, 0.03, 0, 0),
    "offset closing": (0.1, 0, 0, 1),
    "offset closing_depth": (0.15, 0.3, 0.5, 2),
    "offset coda_depth": (0.15, 0, 0, 1.5),
    "offset rest_after": (0.05, 0, 0, 0),
    "offset rough_step_to": (0.05, 0, 0, 0.3),
    "offset vowel": (0.07, 0, 0, 0.2),
    "offset vowel_after": (0.07, 0, 0, 0.3),
    "offset closing_depth rough_log_length": (0.07, 0, 0, 0),
    "offset closing_depth rough_pace": (0.15, 0, 0, 1),
    "offset closing_depth rough_relative_pitch": (0.1, 0, 0, 1),
    "offset closing_depth vowel": (0.15, 0, 0, 0.4),
    "offset closing_depth vowel_after": (0.15, 0, 0, 0.7),
    "late vowel rough_relative_pitch": (0.1, 0, 0, 0.2),
    "release breath": (0.1, 0, 0, 5),
    "release lingering": (0.1, 0, 0, 1),
    "release phrase_grid": (0.1, 0, 0, 2),
    "release rough_log_length": (0.05, 0, 0, 0.3),
    "since": (0.1, 0.07, 0, 0.4),
    "since rest_before": (0.05, 0.03, 0, 0),
    "until": (0.07, 0.07, 0, 0.3),
    "until rest_after": (0.1, 0.1, 0.2, 0.7),
    "until rest_after rough_log_length": (0.07, 0, 0, 0),
    "progress": (0.03, 0.1, 0.2, 0.7),
    "progress closing_depth": (0.07, 0.15, 0.4, 1),
    "progress rest_after": (0.1, 0.05, 0, 0.7),
    "progress rough_log_length": (0.04, 0, 0, 0.4),
    "progress vowel": (0.07, 0, 0, 0.2),
    "sweep motif": (0.2, 0, 0, 0),
    "sweep phrase_place": (0.04, 0, 0, 0.2),
    "sweep rough_relative_pitch": (0.07, 0, 0, 0),
    "sweep rough_step_to": (0.07, 0, 0, 0),
}

# Pitch glides between notes, by an amount that grows with the leap.
PITCH_SIZES: SizeTable = {
    "level fine_pitch": (0.04, 0.07, 0, 0.3),
    "level log_length": (0.03, 0.05, 0, 0),
    "level opening": (0.015, 0.02, 0, 0),
    "level pace": (0, 0.07, 0, 0),
    "level phrase_since": (0.03, 0.07, 0, 0.2),
    "level phrase_until": (0.015, 0.02, 0, 0),
    "level register": (0, 0.07, 0, 0),
    "level relative_pitch": (0.1, 0.15, 0.3, 0.7),
    "level step_from": (0, 0.05, 0, 0),
    "level step_to": (0, 0.1, 0, 0),
    "level vowel": (0.05, 0.05, 0, 0.3),
    "onset leap_from": (0.07, 0.07, 0.3, 1),
    "onset opening": (0.04, 0, 0, 0.5),
    "onset opening_depth": (0.07, 0.07, 0, 1),
    "onset rough_step_from": (0.03, 0, 0, 0.4),
    "onset repeated_from": (0.03, 0, 0, 0),
    "onset rise_from": (0.05, 0, 0, 0),
    "onset vowel": (0.03, 0, 0, 0.3),
    "onset vowel_before": (0.015, 0, 0, 0.2),
    "onset leap_from opening_depth": (0.07, 0, 0, 0),
    "onset leap_from rough_log_length": (0.04, 0, 0, 0),
    "onset opening_depth vowel": (0.04, 0, 0, 0),
    "early": (0.04, 0.07, 0.2, 0.5),
    "early leap_from": (0.04, 0.03, 0, 0.3),
    "early rest_before": (0.03, 0.04, 0, 0),
    "offset": (0, 0.03, 0, 0),
    "offset closing": (0.07, 0, 0, 1),
    "offset closing_depth": (0.1, 0.2, 0.5, 1),
    "offset leap_to": (0.3, 0.2, 1, 3),
    "offset repeated_to": (0.02, 0, 0, 1),
    "offset vowel": (0.03, 0, 0, 0.4),
    "offset vowel_after": (0.04, 0, 0, 0.4),
    "offset closing_depth rough_relative_pitch": (0.1, 0, 0, 0),
    "offset closing_depth vowel": (0.07, 0, 0, 0),
    "offset closing_depth vowel_after": (0.05, 0, 0, 0),
    "offset leap_to closing_depth": (0.2, 0, 0, 0),
    "offset leap_to rough_log_length": (0.1, 0, 0, 1),
    "since": (0, 0.1, 0, 0.5),
    "since rest_before": (0, 0.05, 0, 0),
    "until": (0.03, 0.07, 0, 0.5),
    "until rest_after": (0.05, 0.1, 0, 0.7),
    "progress": (0.02, 0.07, 0.3, 0.7),
    "progress closing_depth": (0.03, 0.07, 0, 0.5),
    "progress leap_from": (0.02, 0.015, 0, 0.3),
    "progress leap_to": (0.03, 0.03, 0, 0.3),
    "progress rest_after": (0.02, 0.07, 0, 1),
    "progress rough_log_length": (0.02, 0, 0, 0.5),
    "progress vowel": (0.02, 0, 0, 0.2),
}

# Another target may follow the pitch itself.
GENERAL_SIZES: SizeTable = {**VOLUME_SIZES, "level pitch": (1, 0.07, 0, 0)}
