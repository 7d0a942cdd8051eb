"""Reads candidates: guesses a code, fits its pattern, and lets the fit correct the guess."""

import math

from aprilcam.vision.alignment import COARSE, FINE, align
from aprilcam.vision.candidates import read_points
from aprilcam.vision.codebook import best_code, set_pattern
from aprilcam.vision.compiling import entry_kernel, kernel
from aprilcam.vision.homography import axes, compose, half_widths, move, to_tag
from aprilcam.vision.lens import observe_bend
from aprilcam.vision.occlusion import note_clean_fit
from aprilcam.vision.sampling import MARGIN_CELLS
from aprilcam.vision.simd import LANES, ramp, store, zeros
from aprilcam.vision.state import UU, UV, VV, Bytes, Doubles, Floats, Raster, Record, Records, U, V, X, Y
from aprilcam.vision.verification import STRONG_CODE_BITS, confirm, is_in_view, verify

GUESSES = 3
TRIES_A_PLACE = 3  # several thresholds give the same outline; stop after this many of them fail
SPARE_TRACKS = 2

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
def _failures_at(pose: Doubles, candidates: Records, count: int) -> int:
    half, failures = sum(half_widths(pose)) / 2, 0
    for index in range(count):
        other = candidates[index]
        if other.failed and abs(other.pose[X] - pose[X]) + abs(other.pose[Y] - pose[Y]) < 0.2 * half:
            failures += abs(sum(half_widths(other.pose)) / 2 - half) < 0.2 * half
    return failures


@kernel
def _guess(
    picture: Raster, candidate: Record, track: Record, book: Record, codes: Floats, work: Record
) -> tuple[int, int, float]:
    """Sets the track's pose and blur. Returns the likeliest number, its quarter turns and its correlation."""
    side, best, scale_u, scale_v, smear = book.side, (0, 0, -1.0), 1.0, 1.0, (0.0, 0.0)
    columns = (ramp() + 0.5) * (2.0 / side) - 1.0
    for attempt in range(len(SMEARS) if candidate.with_margin else 1):
        share = side / (book.across + (2.3 if candidate.with_margin else 0.0))
        across, down = share * (1.0 - SMEARS[attempt][0]), share * (1.0 - SMEARS[attempt][1])
        for row in range(side):
            v = zeros() + ((row + 0.5) * 2.0 / side - 1.0) * down
            store(work.cells, row * LANES, read_points(picture, candidate.pose, columns * across, v))
        guess = best_code(work, book, codes)
        if guess[2] > best[2]:
            best, scale_u, scale_v, smear = guess, across, down, SMEARS[attempt]
    for index in range(8):
        track.pose[index] = candidate.pose[index]
    compose(track.pose, (scale_u, 0.0, 0.0, 0.0, scale_v, 0.0, 0.0, 0.0))
    half = sum(half_widths(track.pose)) / 2
    for axis in range(2):
        track.blur[axis] = 0.6 + (0.34 * half / side) ** 2 + (1.5 * smear[axis] * half) ** 2
    return best


@kernel
def _start_track(track: Record, book_index: int, book: Record) -> None:
    cell = sum(half_widths(track.pose)) / book.side
    # Nothing is known of what lies round a pattern that has cells outside its square.
    track.margin, track.polarity = MARGIN_CELLS if book.side == book.across else -0.4, book.polarity
    track.blur[UV] = track.bend[U] = track.bend[V] = track.unseen_s = 0.0
    for index in range(4):
        track.shading[index] = track.twist[min(index, 2)] = 0.0
    # The first fit scales these to the picture's own mean and spread.
    track.black, track.gain, track.mean, track.spread = 0.0, 1.0, 0.5, 0.4 - 0.15 / max(cell, 1.0)
    track.tone, track.surround = 0.3 * book.polarity, 0.3
    track.book, track.age, track.missed, track.has_duplicate = book_index, 0, 0, 0


@kernel
def _turn(track: Record, turns: int) -> None:
    move(track.pose, 0.0, 0.0, turns * math.pi / 2)
    if turns % 2:
        track.blur[UU], track.blur[VV], track.blur[UV] = track.blur[VV], track.blur[UU], -track.blur[UV]


@kernel
def accept_new_tag(
    picture: Raster, tracks: Records, count: int, work: Record, books: Records, patch: Bytes
) -> bool:
    """Refines the newly verified tag at `tracks[count]`, and says whether to keep it."""
    track = tracks[count]
    if not align(picture, track, work, patch, 8, FINE):
        return False
    if not is_in_view(track, picture) or is_taken(track.pose, tracks, count):
        return False
    track.age = 1
    note_clean_fit(track)
    if not confirm(picture, tracks, count, work, books[track.book], patch):
        return False
    observe_bend(track, work, picture)
    return True


@entry_kernel
def identify(
    picture: Raster,
    candidates: Records,
    tracks: Records,
    count: int,
    books: Records,
    codes: Floats,
    workspace: Records,
    patch: Bytes,
) -> int:
    """Appends a track for each new tag, and returns the new count. Stops when it has no spare tracks left."""
    work = workspace[0]
    for index in range(len(candidates)):
        candidate = candidates[index]
        if count + SPARE_TRACKS > len(tracks):
            break
        if candidate.failed or is_taken(candidate.pose, tracks, count):
            continue
        if _failures_at(candidate.pose, candidates, index) >= TRIES_A_PLACE:
            continue
        trial, least_misfit = tracks[count + 1], math.inf
        for book_index in range(len(books)):
            book = books[book_index]
            if min(half_widths(candidate.pose)) < 0.45 * book.across:
                continue
            number, turns, correlation = _guess(picture, candidate, trial, book, codes, work)
            # Among thousands of codes, some always correlate by chance.
            chance = 0.56 if book.spare_bits > STRONG_CODE_BITS else 0.68
            if correlation < (0.8 if least_misfit < math.inf or candidate.routine else chance):
                continue
            _start_track(trial, book_index, book)
            for _ in range(GUESSES):
                _turn(trial, turns)
                set_pattern(trial, book, codes, number)
                if not align(picture, trial, work, patch, 10, COARSE):
                    break
                if verify(trial, work, book, tracks, count):
                    if trial.misfit < least_misfit:
                        tracks[count], least_misfit = trial, trial.misfit
                    break
                number, turns, _ = best_code(work, book, codes)
                if number == trial.number and turns == 0:
                    break
        if least_misfit < math.inf and accept_new_tag(picture, tracks, count, work, books, patch):
            count += 1
        else:
            candidate.failed = 1
    return count
