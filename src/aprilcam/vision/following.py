"""Carries every known tag into a new frame."""

import math

from aprilcam.vision.alignment import FINE, align
from aprilcam.vision.compiling import entry_kernel, kernel
from aprilcam.vision.homography import axes, half_widths, move, project, to_tag
from aprilcam.vision.identification import is_taken
from aprilcam.vision.lens import observe_bend, update_curvature
from aprilcam.vision.occlusion import keeps_its_shape
from aprilcam.vision.recovery import TURN_STEP, TURNS, recover
from aprilcam.vision.state import TURN, Bytes, Doubles, Integers, Raster, Record, Records, U, V, X, Y
from aprilcam.vision.verification import confirm, is_in_view

COASTING_FRAMES = 4  # a missing tag's motion is extrapolated for this long
REMEMBERED_FRAMES = 45  # and its track is dropped after this long
LEAST_MOTION_SIGMAS = 6.0  # a smaller move between frames is taken for noise
FIT_STEPS, REFIT_STEPS = 12, 2
# A track skips verification while its misfit is within this ratio, plus this slack, of the verified one.
SAME_MISFIT_RATIO, SAME_MISFIT_SLACK = 1.1, 0.01
FARTHEST_JUMP = 14.0  # half tags: a tag found again further off than this gets no velocity
OLDEST_AGE = 1000  # frames; keeps the count from overflowing


@kernel
def predict(track: Record, seconds: float) -> None:
    """Moves the pose on at constant velocity and turn rate."""
    half_angle = 0.5 * track.twist[TURN] * seconds
    chord = seconds * (math.sin(half_angle) / half_angle if half_angle else 1.0)
    cosine, sine = math.cos(half_angle) * chord, math.sin(half_angle) * chord
    u, v = track.twist[U], track.twist[V]
    move(track.pose, cosine * u - sine * v, sine * u + cosine * v, 2.0 * half_angle)


@kernel
def _measure_twist(before: Record, after: Record, seconds: float) -> None:
    u, v = to_tag(before.pose, after.pose[X] - before.pose[X], after.pose[Y] - before.pose[Y])
    xu, xv, yu, yv = axes(after.pose)
    right, back = to_tag(before.pose, xu, yu), to_tag(before.pose, xv, yv)
    half_angle = 0.5 * math.atan2(right[1] - back[0], right[0] + back[1])
    rate = (half_angle / math.sin(half_angle) if half_angle else 1.0) / seconds
    # Extrapolating noise would only start the next fit further off.
    if (abs(u) + abs(v) + abs(half_angle)) * min(half_widths(after.pose)) < LEAST_MOTION_SIGMAS * after.sigma:
        rate = half_angle = 0.0
    cosine, sine = math.cos(half_angle) * rate, math.sin(half_angle) * rate
    after.twist[U], after.twist[V] = cosine * u + sine * v, cosine * v - sine * u
    after.twist[TURN] = 2.0 * half_angle / seconds


@kernel
def _fits(picture: Raster, tracks: Records, index: int, work: Record, book: Record, patch: Bytes) -> bool:
    track = tracks[index]
    # Verification needs residuals from after the last step, which the refit gives.
    for steps in (FIT_STEPS, REFIT_STEPS):
        if not (align(picture, track, work, patch, steps, FINE) and is_in_view(track, picture)):
            return False
        # A changed cell would have raised the misfit, so this is still the same code.
        if track.missed == 1 and track.misfit < SAME_MISFIT_RATIO * track.checked_misfit + SAME_MISFIT_SLACK:
            return True
    return confirm(picture, tracks, index, work, book, patch)


@entry_kernel
def follow(
    picture: Raster,
    seconds: float,
    tracks: Records,
    count: int,
    books: Records,
    workspace: Records,
    patch: Bytes,
) -> None:
    """Afterwards `missed` is 0 on exactly the tracks seen in this frame. Uses the spare tracks."""
    work, trial = workspace[0], tracks[count]
    update_curvature(work)
    for index in range(count):
        tracks[index].missed += 1
        tracks[index].unseen_s += seconds
    # First fit each tag at its prediction, then search for the rest, so none takes another's place.
    for searching in range(2):
        for index in range(count):
            track = tracks[index]
            coasting = track.missed <= COASTING_FRAMES
            if track.missed == 0 or (searching and not coasting):
                continue
            tracks[count] = track
            if coasting:
                predict(trial, track.unseen_s)
            if searching and not recover(picture, trial, work, TURNS, TURN_STEP):
                continue
            if not _fits(picture, tracks, count, work, books[track.book], patch):
                continue
            if (searching or track.missed > 1 or track.has_duplicate) and is_taken(trial.pose, tracks, count):
                continue
            if not keeps_its_shape(trial):
                continue
            observe_bend(trial, work, picture)
            _measure_twist(track, trial, track.unseen_s)
            trial.age, trial.missed, trial.unseen_s = min(trial.age + 1, OLDEST_AGE), 0, 0.0
            tracks[index] = trial


@entry_kernel
def merge(tracks: Records, known: int, count: int) -> int:
    """New tracks, from `known` on, replace missing ones of their id; expired ones go. Returns the count."""
    for index in range(known, count):
        new, nearest, least = tracks[index], -1, math.inf
        for other in range(index):
            old = tracks[other]
            if old.number != new.number or old.book != new.book:
                continue
            old.has_duplicate = new.has_duplicate = 1
            distance = abs(old.pose[X] - new.pose[X]) + abs(old.pose[Y] - new.pose[Y])
            if 0 < old.missed <= REMEMBERED_FRAMES and distance < least:
                nearest, least = other, distance
        if nearest >= 0:
            if tracks[nearest].missed <= COASTING_FRAMES and least < FARTHEST_JUMP * max(
                half_widths(new.pose)
            ):
                _measure_twist(tracks[nearest], new, tracks[nearest].unseen_s)
            tracks[nearest].missed = REMEMBERED_FRAMES + 1
    kept = 0
    for index in range(count):
        if tracks[index].missed <= REMEMBERED_FRAMES:
            if kept != index:
                tracks[kept] = tracks[index]
            kept += 1
    return kept


@entry_kernel
def report(
    tracks: Records,
    count: int,
    books: Records,
    meanings: Records,
    ids: Integers,
    corners: Doubles,
    sigmas: Doubles,
) -> int:
    """Writes out the tags seen in this frame, and returns how many.

    `meanings` is a catalogue.MEANING for each pattern, `ids` (3, count) the kinds, numbers and patterns,
    `corners` (count, 4, 2) and `sigmas` (count,).
    """
    rows = 0
    for index in range(count):
        track = tracks[index]
        book = books[track.book]
        meaning, reach = meanings[book.first + track.number], book.across / book.side
        if track.missed == 0 and meaning.allowed:
            ids[0, rows], ids[1, rows], ids[2, rows] = meaning.kind, meaning.number, meaning.pattern
            sigmas[rows] = track.sigma * track.sigma_scale
            bulge = reach * reach - 1.0
            for place in range(4):
                which = (meaning.first + place * meaning.step) % 4
                u, v = reach if 0 < which < 3 else -reach, reach if which > 1 else -reach
                corners[rows, place, 0], corners[rows, place, 1] = project(
                    track.pose, u + bulge * track.bend[U], v + bulge * track.bend[V]
                )
            rows += 1
    return rows
