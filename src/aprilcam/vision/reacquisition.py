"""Finds a lost tag that is too smeared to detect, by trying its pattern on scraps that the search found."""

import math

from aprilcam.vision.alignment import COARSE, align
from aprilcam.vision.compiling import entry_kernel, kernel
from aprilcam.vision.drawing import blur_axes
from aprilcam.vision.following import COASTING_FRAMES, predict
from aprilcam.vision.homography import axes, half_widths, move, slide, to_tag
from aprilcam.vision.identification import SPARE_TRACKS, adopt, is_taken
from aprilcam.vision.recovery import TURN_STEP, TURNS, recover
from aprilcam.vision.state import Bytes, Record, Records
from aprilcam.vision.verification import is_convincing

TRIES_A_FRAME = 16
TRIES_A_TAG = 4
REACH = 8.0  # half tags, for each frame unseen
EXPOSED_SHARE = 0.2  # of a frame period: a guess at the smear of a tag that has just set off


@kernel
def _nearest_scrap(track: Record, scraps: Records, beyond: float) -> tuple[int, float]:
    half = max(half_widths(track.pose))
    nearest, least = -1, REACH * half * track.missed
    for index in range(len(scraps)):
        scrap = scraps[index]
        distance = math.hypot(scrap.pose[2] - track.pose[2], scrap.pose[5] - track.pose[5])
        if scrap.failed and beyond < distance < least and 0.4 < max(half_widths(scrap.pose)) / half < 1.5:
            nearest, least = index, distance
    return nearest, least


@kernel
def _jump_to(track: Record, scrap: Record, take_its_axes: bool) -> None:
    x, y = scrap.pose[2] - track.pose[2], scrap.pose[5] - track.pose[5]
    focus, streak = blur_axes(track)
    if streak < focus:
        u, v = to_tag(track.pose, x, y)
        scale = (min(half_widths(track.pose)) * EXPOSED_SHARE / track.missed) ** 2 / 12
        track.blur[0], track.blur[1], track.blur[2] = (
            focus + u * u * scale,
            focus + v * v * scale,
            u * v * scale,
        )
    if take_its_axes:
        xu, xv, yu, yv = axes(scrap.pose)
        u, v = (
            to_tag(track.pose, xu, yu)
            if xu * xu + yu * yu > xv * xv + yv * yv
            else to_tag(track.pose, xv, yv)
        )
        move(track.pose, 0.0, 0.0, math.atan2(v, u))
    else:
        predict(track, track.unseen_s)
    slide(track.pose, scrap.pose[2] - track.pose[2], scrap.pose[5] - track.pose[5])
    # It has to convince as a stranger would.
    track.age, track.missed, track.unseen_s, track.variance = 0, 0, 0.0, 0.0


@entry_kernel
def hunt(
    pixels: Bytes,
    width: int,
    height: int,
    frame: int,
    scraps: Records,
    tracks: Records,
    count: int,
    books: Records,
    workspace: Records,
    patch: Bytes,
) -> int:
    """Appends a track for each tag found, and returns the new count. Lost tags take turns at going first."""
    work, known, tries = workspace[0], count, 0
    for turn in range(known):
        index = (turn + 7 * frame) % known
        lost, distance = tracks[index], -1.0
        focus, streak = blur_axes(lost)
        if lost.missed == 0 or (lost.missed > COASTING_FRAMES and streak < focus):
            continue
        for attempt in range(2 * TRIES_A_TAG):
            if tries >= 2 * TRIES_A_FRAME or count + SPARE_TRACKS >= len(tracks):
                return count
            take_its_axes = attempt % 2 == 0
            nearest, reached = _nearest_scrap(lost, scraps, distance)
            if nearest < 0:
                break
            if not take_its_axes:
                distance = reached + 0.2 * max(half_widths(lost.pose))
            if is_taken(scraps[nearest].pose, tracks, count):
                scraps[nearest].failed = 0
                continue
            tries += 1
            tracks[count] = lost
            trial = tracks[count]
            _jump_to(trial, scraps[nearest], take_its_axes)
            turns, turn_step = (4, math.pi / 2) if take_its_axes else (TURNS, TURN_STEP)
            if (
                recover(pixels, width, height, trial, work, turns, turn_step)
                and align(pixels, width, height, trial, work, patch, 10, COARSE)
                and is_convincing(trial, work, books[trial.book], tracks, 0)
                and adopt(pixels, width, height, tracks, count, work, books, patch)
            ):
                count += 1
                break
    return count
