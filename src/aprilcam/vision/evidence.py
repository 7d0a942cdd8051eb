"""Whether a verified pattern is a tag or a look-alike, judged with the other tags that the camera shows."""

import math

from aprilcam.model.compiling import kernel
from aprilcam.vision.codebook import USUAL_IDS
from aprilcam.vision.drawing import blur_cells
from aprilcam.vision.homography import half_widths
from aprilcam.vision.lighting import EVEN, GLINT, PATCHY, UNEVEN
from aprilcam.vision.state import UU, VV, Record, Records, U, V, X, Y
from aprilcam.vision.verification import KNOWN_TAG_ALLOWANCE, STRONG_CODE_BITS

PLAIN_TAG_ALLOWANCE = 1.4  # the same for a new plain pattern, which has look-alikes
PLAIN_EDGES = 12  # a pattern with fewer edges resembles everyday shapes
SIMPLE_EDGES = 16  # and with this many, letters
LETTER_EDGES = 20  # and with this many, letters whose strokes are not a cell wide
INTRICATE_EDGES = 28  # and from this many, nothing
SHAPELESS_BLUR_CELLS = 0.35
LITTLE_INK, MUCH_INK = 0.1, 0.2  # cells
STRONG_TONE = 2.0
NEAR_SIDES = 4.0  # a few frames' travel for a fast robot
UNASKED_MISFIT = 0.35  # the most for the first tags of a dictionary that nobody named


@kernel
def _is_corroborated(track: Record, others: Records, count: int) -> bool:
    """Whether this id was just tracked, or a verified tag of like size has residuals about as large."""
    size = sum(half_widths(track.pose))
    for index in range(count):
        other = others[index]
        if other.book != track.book or not 0.75 < sum(half_widths(other.pose)) / size < 1.33:
            continue
        as_clean = track.local_residual < 1.4 * other.local_residual and abs(track.tone - other.tone) < 0.6
        if other.number == track.number:
            # A look-alike must not inherit a covered tag's id. A plain pattern has them even nearby.
            near = (
                math.hypot(track.pose[X] - other.pose[X], track.pose[Y] - other.pose[Y]) < NEAR_SIDES * size
            )
            if other.missed and (as_clean or (near and track.edges >= PLAIN_EDGES)):
                return True
        elif as_clean and other.edges >= PLAIN_EDGES and other.lighting == track.lighting:
            as_sharp = track.blur[UU] + track.blur[VV] < 1.5 * (other.blur[UU] + other.blur[VV])
            as_inked = track.edges >= PLAIN_EDGES or abs(track.ink - other.ink) < LITTLE_INK
            if as_sharp and as_inked and other.missed == 0 and other.checked_misfit > 0.0:
                return True
    return False


@kernel
def _is_familiar(track: Record, others: Records, count: int) -> bool:
    """Whether two other tags with nearby ids are known, which shows that its dictionary is in use."""
    first = -1
    for other in others[:count]:
        if other.book == track.book and 0 < abs(other.number - track.number) < USUAL_IDS:
            if 0 <= first != other.number:
                return True
            first = other.number
    return False


@kernel
def _is_sharp_and_clean(track: Record) -> bool:
    even = track.lighting == EVEN or (track.lighting == PATCHY and track.evenness > UNEVEN)
    plain_model = even and not track.ink and -0.35 < track.polarity * track.tone < 1.0
    return bool(plain_model and blur_cells(track) < 0.26 and track.local_residual < 0.07)


@kernel
def _glint_may_be_a_cell(track: Record) -> bool:
    """Whether it is as small as a cell and centred on a dark one, in a picture that hides the difference."""
    if track.lighting != GLINT or (track.glint_residual < 0.03 and blur_cells(track) < 0.2):
        return False
    cells = track.side / 2
    u, v = (track.glint_at[U] + 1.0) * cells, (track.glint_at[V] + 1.0) * cells
    if not (0 < u < track.side and 0 < v < track.side and track.dark[int(v) * track.side + int(u)]):
        return False
    return bool(max(abs(u % 1 - 0.5), abs(v % 1 - 0.5)) < 0.25 and track.glint_width * cells < 0.6)


@kernel
def is_convincing(track: Record, others: Records, count: int, limit: float) -> bool:
    """Whether a verified pattern is enough for a new tag, by itself or with the tags seen before it."""
    blur, cautious = blur_cells(track), track.caution > 1.0 and not _is_familiar(track, others, count)
    # Light that dims the cells but nowhere the margin is more likely a letter's thin strokes.
    if track.lighting == PATCHY and track.edges <= SIMPLE_EDGES and track.inner_evenness < 0.75:
        return False
    # A short code with one more white cell is some other marker.
    if track.spare_bits <= STRONG_CODE_BITS and _glint_may_be_a_cell(track):
        return False
    caution = track.caution if track.edges < INTRICATE_EDGES else math.sqrt(track.caution)
    mismatch = track.mismatch * (caution if cautious else 1.0)
    too_blurred = blur > (0.42 if cautious else 0.6) and track.edges < INTRICATE_EDGES
    # Bars and blocks are everywhere, and among all dictionaries some code is each of them.
    too_plain = cautious and track.edges <= SIMPLE_EDGES and track.side > 6
    # Spread ink turns a plain pattern's white square into any small dot.
    too_plain |= track.edges < PLAIN_EDGES and abs(track.ink) > LITTLE_INK
    # Enough blur, or a tone that shrinks the black away, turns any shape into some code.
    too_vague = cautious and (track.misfit > UNASKED_MISFIT or track.polarity * track.tone > 3.0)
    # With strokes this thin or this thick, a letter such as E is a code too.
    strained = abs(track.ink) > MUCH_INK or track.polarity * track.tone > STRONG_TONE
    too_vague |= cautious and strained and track.edges <= LETTER_EDGES
    # A sharp picture would show what sets a look-alike apart, so few edges count less against it.
    if track.edges < PLAIN_EDGES and not cautious and _is_sharp_and_clean(track):
        limit = PLAIN_TAG_ALLOWANCE
    if mismatch < limit and not (too_blurred or too_plain or too_vague):
        return True
    # A blurred or ill-fitting plain pattern may be a keyboard's letter, so corroboration is not enough.
    shapeless = track.edges < PLAIN_EDGES and (blur > SHAPELESS_BLUR_CELLS or mismatch > PLAIN_TAG_ALLOWANCE)
    if mismatch > KNOWN_TAG_ALLOWANCE or shapeless:
        return False
    return _is_corroborated(track, others, count)
