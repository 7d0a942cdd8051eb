"""Reads candidates: guesses a code, fits its pattern, and lets the fit correct the guess."""

import math

from aprilcam.model.compiling import kernel
from aprilcam.vision.alignment import COARSE, FINE, align
from aprilcam.vision.codebook import best_code, set_pattern
from aprilcam.vision.evidence import is_convincing
from aprilcam.vision.homography import axes, compose, half_widths, move, to_tag
from aprilcam.vision.lens import observe_bend
from aprilcam.vision.lighting import EVEN, GLINT, PATCHY
from aprilcam.vision.occlusion import note_clean_fit
from aprilcam.vision.reading import guess, may_be_a_tag, survey
from aprilcam.vision.rejections import reject, was_rejected
from aprilcam.vision.sampling import MARGIN_CELLS
from aprilcam.vision.state import UU, UV, VV, Bytes, Doubles, Floats, Raster, Record, Records, U, V, X, Y
from aprilcam.vision.verification import KNOWN_TAG_ALLOWANCE, SHADOWED_MISFIT, confirm, is_in_view, verify

GUESSES = 2
SMALLEST_UNEVEN_CELL_PX = 2.5
UNEVEN_PENALTY = 0.1  # added to a misfit that uneven light has lowered, when books compete
SMEARED_DOUBT = 1.4  # a margin's outline places the cells only roughly
MISSING_DOUBT = 1.8  # for the code of a tag that was seen a moment ago
REFINED_MISMATCH = 1.25  # the limit once a new tag is finely fitted, and perhaps found to be partly covered
SPARE_TRACKS = 3

# The shares by which motion may have stretched a margin's outline, along u and v.
SMEARS = ((0.0, 0.0), (0.1, 0.0), (0.0, 0.1), (0.08, 0.08))


@kernel
def is_taken(pose: Doubles, tracks: Records, count: int) -> bool:
    """Whether the centre lies on a tag that has been found in this frame."""
    for index in range(count):
        other = tracks[index]
        xu, xv, _, _ = axes(other.pose)
        if abs(pose[X] - other.pose[X]) < abs(xu) + abs(xv) and other.missed == 0:
            u, v = to_tag(other.pose, pose[X] - other.pose[X], pose[Y] - other.pose[Y])
            if max(abs(u), abs(v)) < 1.0:
                return True
    return False


@kernel
def _is_missing(tracks: Records, count: int, book: int, number: int) -> bool:
    """A negative `number` stands for any."""
    for track in tracks[:count]:
        if track.missed and (number < 0 or track.number == number) and track.book == book:
            return True
    return False


@kernel
def _place(track: Record, candidate: Record, book: Record, smear: tuple[float, float]) -> None:
    """Sets the pose and blur that the candidate's outline implies for this book."""
    share = book.side / (book.across + (2.3 if candidate.with_margin else 0.0))
    for index in range(8):
        track.pose[index] = candidate.pose[index]
    compose(track.pose, (share * (1.0 - smear[U]), 0.0, 0.0, 0.0, share * (1.0 - smear[V]), 0.0, 0.0, 0.0))
    half = sum(half_widths(track.pose)) / 2
    for axis in range(2):
        track.blur[axis] = 0.6 + (0.34 * half / book.side) ** 2 + (1.5 * smear[axis] * half) ** 2


@kernel
def _start_track(track: Record, book_index: int, book: Record, lighting: int) -> None:
    cell = sum(half_widths(track.pose)) / book.side
    # Nothing is known of what lies round a pattern that has cells outside its square.
    track.margin, track.polarity = MARGIN_CELLS if book.side == book.across else -0.4, book.polarity
    track.ink = track.glint = track.blur[UV] = track.bend[U] = track.bend[V] = track.unseen_s = 0.0
    for index in range(4):
        track.shading[index] = track.twist[min(index, 2)] = track.last_twist[min(index, 2)] = 0.0
    # The first fit scales these to the picture's own mean and spread.
    track.black, track.gain, track.mean, track.spread = 0.0, 1.0, 0.5, 0.4 - 0.15 / max(cell, 1.0)
    track.lighting, track.mismatch, track.caution = lighting, math.inf, book.caution
    track.tone, track.surround = 0.3 * book.polarity, 0.3
    track.book, track.age, track.missed, track.has_duplicate = book_index, 0, 0, 0


@kernel
def _turn(track: Record, turns: int) -> None:
    move(track.pose, 0.0, 0.0, turns * math.pi / 2)
    if turns % 2:
        track.blur[UU], track.blur[VV], track.blur[UV] = track.blur[VV], track.blur[UU], -track.blur[UV]


@kernel
def accept_new_tag(picture: Raster, tracks: Records, count: int, work: Record, patch: Bytes) -> bool:
    """Refines the newly verified tag at `tracks[count]`, and says whether to keep it."""
    track = tracks[count]
    # The first fine fit takes its margin from the coarse blur, which may reach past a thin margin.
    for _ in range(2):
        if not align(picture, track, work, patch, 8, FINE):
            return False
        if track.lighting != PATCHY or track.misfit < SHADOWED_MISFIT:
            break
    if not is_in_view(track, picture) or is_taken(track.pose, tracks, count):
        return False
    track.age = 1
    note_clean_fit(track)
    if not (
        confirm(picture, tracks, count, work, patch) and is_convincing(track, tracks, count, REFINED_MISMATCH)
    ):
        return False
    observe_bend(track, work, picture)
    return True


@kernel
def _survey_best(
    picture: Raster, trial: Record, candidate: Record, book: Record, codes: Floats, work: Record, most: float
) -> int:
    """Surveys the candidate, and returns the index of the smear under which it reads best.

    Smears are not tried on the many codes that nobody asked for, unless one of them has gone missing.
    """
    chosen, best = 0, -1.0
    smeared = candidate.with_margin and (book.caution == 1.0 or most == MISSING_DOUBT)
    for index in range(len(SMEARS) if smeared else 1):
        _place(trial, candidate, book, SMEARS[index])
        survey(picture, trial.pose, book, work)
        if not smeared or work.reading.roughness > 1.0:
            continue
        correlation = guess(picture, trial.pose, work, book, codes, EVEN, most)[2]
        if correlation > best:
            chosen, best = index, correlation
    if best > 0.0:
        _place(trial, candidate, book, SMEARS[chosen])
        survey(picture, trial.pose, book, work)
    return chosen


@kernel
def _fit(
    picture: Raster,
    tracks: Records,
    count: int,
    book: Record,
    codes: Floats,
    number: int,
    turns: int,
    work: Record,
    patch: Bytes,
) -> bool:
    """Fits `tracks[count + 1]` to the guessed code, or to one that the residuals suggest. True of a tag."""
    trial = tracks[count + 1]
    for _ in range(GUESSES):
        _turn(trial, turns)
        set_pattern(trial, book, codes, number)
        if not align(picture, trial, work, patch, 10, COARSE):
            break
        if verify(trial, work) and is_convincing(trial, tracks, count, 1.0):
            return True
        number, turns, _ = best_code(work, book, codes)
        if number == trial.number and turns == 0:
            break
    return False


@kernel
def _read_candidate(
    picture: Raster,
    frame: int,
    candidate: Record,
    first_lighting: int,
    tracks: Records,
    count: int,
    books: Records,
    codes: Floats,
    rejections: Records,
    work: Record,
    patch: Bytes,
) -> bool:
    """Puts the best coarse fit of any book in `tracks[count]`, if one is convincing."""
    trial, least_misfit = tracks[count + 1], math.inf
    limit = SMEARED_DOUBT if candidate.with_margin else 1.0
    for book_index in range(len(books)):
        book = books[book_index]
        cell = 2.0 * min(half_widths(candidate.pose)) / book.across
        if cell < 0.9:
            continue
        most = MISSING_DOUBT if _is_missing(tracks, count, book_index, -1) else limit
        smear = SMEARS[_survey_best(picture, trial, candidate, book, codes, work, most)]
        last_lighting = EVEN if candidate.with_margin or cell < SMALLEST_UNEVEN_CELL_PX else GLINT
        for lighting in range(first_lighting, last_lighting + 1):
            if not may_be_a_tag(work, book, lighting):
                continue
            _place(trial, candidate, book, smear)
            number, turns, _, doubt = guess(picture, trial.pose, work, book, codes, lighting, most)
            key = 3 * (book.first + number) + lighting
            if doubt > most or (doubt > limit and not _is_missing(tracks, count, book_index, number)):
                continue
            if was_rejected(rejections, frame, candidate.pose, key, doubt, work):
                continue
            _start_track(trial, book_index, book, lighting)
            if _fit(picture, tracks, count, book, codes, number, turns, work, patch):
                misfit = trial.misfit + (0.0 if lighting == EVEN else UNEVEN_PENALTY)
                if misfit < least_misfit:
                    tracks[count], least_misfit = trial, misfit
                break
            if trial.mismatch > KNOWN_TAG_ALLOWANCE:
                reject(rejections, frame, candidate.pose, key, doubt, work)
    return least_misfit < math.inf


@kernel
def identify(
    picture: Raster,
    frame: int,
    candidates: Records,
    tracks: Records,
    count: int,
    books: Records,
    codes: Floats,
    rejections: Records,
    work: Record,
    patch: Bytes,
) -> int:
    """Appends a track for each new tag, and returns the new count. Stops when it has no spare tracks left."""
    for candidate in candidates:
        if count + SPARE_TRACKS > len(tracks):
            break
        if candidate.failed or is_taken(candidate.pose, tracks, count):
            continue
        candidate.failed = 1
        # A glint can pass for even light in the coarse fit, and fail only in the fine one.
        for lighting in (EVEN, GLINT):
            if not _read_candidate(
                picture, frame, candidate, lighting, tracks, count, books, codes, rejections, work, patch
            ):
                break
            if accept_new_tag(picture, tracks, count, work, patch):
                candidate.failed, count = 0, count + 1
                break
    return count
