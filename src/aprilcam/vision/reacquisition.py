"""Finds a lost tag that is too smeared to detect, by trying its pattern on unread candidates."""

import math

from aprilcam.model.compiling import kernel
from aprilcam.vision.alignment import COARSE, align
from aprilcam.vision.drawing import blur_axes
from aprilcam.vision.evidence import is_convincing
from aprilcam.vision.following import COASTING_FRAMES, predict
from aprilcam.vision.homography import axes, half_widths, move, slide, to_tag
from aprilcam.vision.identification import SPARE_TRACKS, accept_new_tag, is_taken
from aprilcam.vision.recovery import TURN_STEP, TURNS, recover
from aprilcam.vision.state import UU, UV, VV, Bytes, Raster, Record, Records, X, Y
from aprilcam.vision.verification import verify

TRIES_A_FRAME = 16
TRIES_A_TAG = 4
REACH = 8.0  # half tags, for each frame unseen
EXPOSED_SHARE = 0.2  # of a frame period: the exposure assumed for a tag that has just begun to move


@kernel
def _nearest_unread(track: Record, candidates: Records, beyond: float) -> tuple[int, float]:
    """Index (or -1) and distance of the nearest unread candidate of a like size, past `beyond` pixels."""
    half = max(half_widths(track.pose))
    nearest, least = -1, REACH * half * track.missed
    for index in range(len(candidates)):
        candidate = candidates[index]
        distance = math.hypot(candidate.pose[X] - track.pose[X], candidate.pose[Y] - track.pose[Y])
        if (
            candidate.failed
            and beyond < distance < least
            and 0.4 < max(half_widths(candidate.pose)) / half < 1.5
        ):
            nearest, least = index, distance
    return nearest, least


@kernel
def _jump_to(track: Record, candidate: Record, align_axes: bool) -> None:
    x, y = candidate.pose[X] - track.pose[X], candidate.pose[Y] - track.pose[Y]
    focus, streak = blur_axes(track)
    if streak < focus:
        u, v = to_tag(track.pose, x, y)
        scale = (min(half_widths(track.pose)) * EXPOSED_SHARE / track.missed) ** 2 / 12
        track.blur[UU], track.blur[VV], track.blur[UV] = (
            focus + u * u * scale,
            focus + v * v * scale,
            u * v * scale,
        )
    if align_axes:
        xu, xv, yu, yv = axes(candidate.pose)
        u, v = (
            to_tag(track.pose, xu, yu)
            if xu * xu + yu * yu > xv * xv + yv * yv
            else to_tag(track.pose, xv, yv)
        )
        move(track.pose, 0.0, 0.0, math.atan2(v, u))
    else:
        predict(track, track.unseen_s)
    slide(track.pose, candidate.pose[X] - track.pose[X], candidate.pose[Y] - track.pose[Y])
    # Apply the stricter threshold used for new tags.
    track.age, track.missed, track.unseen_s, track.variance = 0, 0, 0.0, 0.0


@kernel
def reacquire(
    picture: Raster,
    frame: int,
    candidates: Records,
    tracks: Records,
    count: int,
    work: Record,
    patch: Bytes,
) -> int:
    """Appends a track for each tag found, and returns the new count. The order rotates, as tries are few."""
    known, tries = count, 0
    for turn in range(known):
        index = (turn + 7 * frame) % known
        lost, distance = tracks[index], -1.0
        focus, streak = blur_axes(lost)
        if lost.missed == 0 or (lost.missed > COASTING_FRAMES and streak < focus):
            continue
        for attempt in range(2 * TRIES_A_TAG):
            if tries >= 2 * TRIES_A_FRAME or count + SPARE_TRACKS >= len(tracks):
                return count
            align_axes = attempt % 2 == 0
            nearest, reached = _nearest_unread(lost, candidates, distance)
            if nearest < 0:
                break
            if not align_axes:
                distance = reached + 0.2 * max(half_widths(lost.pose))
            if is_taken(candidates[nearest].pose, tracks, count):
                candidates[nearest].failed = 0
                continue
            tries += 1
            tracks[count] = lost
            trial = tracks[count]
            _jump_to(trial, candidates[nearest], align_axes)
            turns, turn_step = (4, math.pi / 2) if align_axes else (TURNS, TURN_STEP)
            if (
                recover(picture, trial, work, turns, turn_step)
                and align(picture, trial, work, patch, 10, COARSE)
                and verify(trial, work)
                and is_convincing(trial, tracks, 0, 1.0)
                and accept_new_tag(picture, tracks, count, work, patch)
            ):
                count += 1
                break
    return count
