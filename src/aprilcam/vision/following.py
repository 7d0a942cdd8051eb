"""Carries every known tag into a new frame."""

import math

from aprilcam.model.compiling import entry_kernel, kernel
from aprilcam.vision.alignment import FINE, align
from aprilcam.vision.drawing import blur_cells
from aprilcam.vision.homography import axes, half_widths, move, project, slide, to_tag
from aprilcam.vision.identification import is_taken
from aprilcam.vision.lens import observe_bend, update_curvature
from aprilcam.vision.lighting import EVEN, PATCHY, PATCHY_BLUR_CELLS, light_is_even_again, relight
from aprilcam.vision.occlusion import keeps_its_shape
from aprilcam.vision.recovery import TURN_STEP, TURNS, leap_to_best_match, recover
from aprilcam.vision.sampling import prefetch_tag
from aprilcam.vision.state import TURN, Bytes, Doubles, Integers, Raster, Record, Records, U, V, X, Y
from aprilcam.vision.verification import confirm, is_in_view

COASTING_FRAMES = 4  # a missing tag's motion is extrapolated for this long
REMEMBERED_FRAMES = 45  # and its track is dropped after this long
LEAST_MOTION_SIGMAS = 6.0  # a smaller move between frames is taken for noise
SMOOTH_PX = 1.0  # a larger change of the move between frames is a jolt
FIT_STEPS, REFIT_STEPS = 12, 2
# A track skips verification while its misfit is within this ratio, plus this slack, of the verified one.
SAME_MISFIT_RATIO, SAME_MISFIT_SLACK = 1.1, 0.01
FARTHEST_JUMP = 14.0  # half tags: a tag found again further off than this gets no velocity
NEAR_PROBES, JOLT_PROBES = 2, 4  # early searches, the later ones wide, when tag after tag is not in its place
JUMP_FAILURES = 8
PREDICT, SEARCH, SEARCH_WIDELY, RELIGHT = range(4)  # efforts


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
def _accelerate(track: Record, seconds: float) -> None:
    """Expects a small change of the twist to go on, which saves most tags a second step of the fit."""
    reach = seconds * min(half_widths(track.pose))
    for index in range(3):
        change, track.last_twist[index] = track.twist[index] - track.last_twist[index], track.twist[index]
        if track.twist[index] and 3.0 * track.sigma < abs(change) * reach < SMOOTH_PX:
            track.twist[index] += 0.8 * change


@kernel
def _fits(picture: Raster, tracks: Records, index: int, work: Record, patch: Bytes) -> bool:
    track = tracks[index]
    # Verification needs residuals from after the last step, which the refit gives.
    for steps in (FIT_STEPS, REFIT_STEPS):
        if not (align(picture, track, work, patch, steps, FINE) and is_in_view(track, picture)):
            return False
        # A changed cell would have raised the misfit, so this is still the same code.
        if track.missed == 1 and track.misfit < SAME_MISFIT_RATIO * track.checked_misfit + SAME_MISFIT_SLACK:
            return True
    return confirm(picture, tracks, index, work, patch)


@kernel
def _carry(
    picture: Raster,
    tracks: Records,
    index: int,
    count: int,
    jolt: tuple[float, float],
    effort: int,
    work: Record,
    patch: Bytes,
) -> bool:
    """Fits the track into `tracks[count]`. With most effort it also tries the other lighting."""
    track, trial, start = tracks[index], tracks[count], tracks[count + 2]
    lighting = EVEN if light_is_even_again(track) else track.lighting
    other, recovered = EVEN if lighting == PATCHY else PATCHY, False
    searching = effort >= SEARCH
    for attempt in range(3 if effort == RELIGHT and blur_cells(track) < PATCHY_BLUR_CELLS else 1):
        if attempt == 1 and not recovered:
            continue
        tracks[count] = start if attempt == 1 else track
        if attempt != 1 and track.missed <= COASTING_FRAMES:
            predict(trial, track.unseen_s)
            slide(trial.pose, jolt[0], jolt[1])
        if searching and attempt == 0:
            if effort == SEARCH_WIDELY:
                leap_to_best_match(picture, trial, work)
            recovered = recover(picture, trial, work, TURNS, TURN_STEP)
            if not recovered:
                continue
            tracks[count + 2] = trial
        relight(trial, other if attempt else lighting)
        if not _fits(picture, tracks, count, work, patch):
            continue
        if (searching or track.missed > 1 or track.has_duplicate) and is_taken(trial.pose, tracks, count):
            return False
        if keeps_its_shape(trial):
            return True
    return False


@kernel
def _surprise(track: Record, found: Record) -> tuple[float, float]:
    """How far from its prediction a tag was found, in pixels. Leaves the track at the prediction."""
    predict(track, track.unseen_s)
    return found.pose[X] - track.pose[X], found.pose[Y] - track.pose[Y]


@kernel
def follow(picture: Raster, seconds: float, tracks: Records, count: int, work: Record, patch: Bytes) -> None:
    """Afterwards `missed` is 0 on exactly the tracks seen in this frame. Uses the spare tracks."""
    trial = tracks[count]
    update_curvature(work)
    for index in range(count):
        tracks[index].missed += 1
        tracks[index].unseen_s += seconds
    # A hand-held camera jolts every tag alike, so what surprised one tag corrects the next prediction.
    jolt, last, failures, probes, found = (0.0, 0.0), (0.0, 0.0), 0, 0, 0
    # First fit each tag at its prediction, then search for the rest, so none takes another's place.
    for searching in range(2):
        for index in range(count):
            track = tracks[index]
            if track.missed == 0 or (searching and track.missed > COASTING_FRAMES):
                continue
            if not searching and index + 1 < count:
                prefetch_tag(picture, tracks[index + 1])
            recent = track.missed == 1 and not searching
            probing = recent and failures >= 2 and probes < JOLT_PROBES and not track.has_duplicate
            probes += probing
            if searching:
                effort = RELIGHT if found or count < 4 else SEARCH
            elif probing:
                effort = SEARCH_WIDELY if probes > NEAR_PROBES and not found else SEARCH
            else:
                effort = PREDICT
            shift = jolt if track.missed == 1 else (0.0, 0.0)
            if not _carry(picture, tracks, index, count, shift, effort, work, patch):
                failures += recent
                if failures >= JUMP_FAILURES and not found:
                    return  # the camera has jumped, and a search of the picture is quicker
                continue
            observe_bend(trial, work, picture)
            _measure_twist(track, trial, track.unseen_s)
            _accelerate(trial, track.unseen_s)
            if recent:
                x, y = _surprise(track, trial)
                size = abs(x) + abs(y)
                shared = probing or abs(x - last[0]) + abs(y - last[1]) < 0.5 * size
                jolt, last, failures = (x, y) if shared and size > 1.0 else (0.0, 0.0), (x, y), 0
            trial.age, trial.missed, trial.unseen_s = trial.age + 1, 0, 0.0
            tracks[index] = trial
            found += 1


@kernel
def merge(tracks: Records, known: int, count: int) -> int:
    """New tracks, from `known` on, replace missing ones of their id; expired ones go. Returns the count."""
    for index in range(known, count):
        new, nearest, least, copies = tracks[index], -1, math.inf, 0
        for other in range(index):
            old = tracks[other]
            if old.number != new.number or old.book != new.book:
                continue
            copies += old.missed <= REMEMBERED_FRAMES
            distance = abs(old.pose[X] - new.pose[X]) + abs(old.pose[Y] - new.pose[Y])
            if 0 < old.missed <= REMEMBERED_FRAMES and distance < least:
                nearest, least = other, distance
        if copies > (nearest >= 0):
            for old in tracks[: index + 1]:
                old.has_duplicate |= old.number == new.number and old.book == new.book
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
