"""Every message agrees with its record. Pairs are found, so a new one is checked without being listed."""

import ast
import inspect
import types
import typing
from importlib import import_module
from pathlib import Path

import pytest
from pydantic import BaseModel

from aprilcam import action, errors, msg, srv
from aprilcam.field.annotations import records as annotations
from aprilcam.field.camera import CameraReport
from aprilcam.field.places.records import Condition, FollowerStatus
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.field.tag_queries import History
from aprilcam.journal.records import EventPage
from aprilcam.model.records import Centimetres, Pixels, Radians, ReferenceTag, Seconds
from aprilcam.model.tags import FAMILIES, TagId
from aprilcam.ros.convert import from_message, layout_of
from aprilcam.ros.units import declared_units

ROOT = Path(__file__).parents[2]
MESSAGES = {getattr(msg, path.stem) for path in ROOT.glob("msg/*.msg")}
SERVICES = {getattr(srv, path.stem) for path in ROOT.glob("srv/*.srv")}
ACTIONS = {getattr(action, path.stem) for path in ROOT.glob("action/*.action")}
PARTS = (
    MESSAGES
    | {part for service in SERVICES for part in (service.Request, service.Response)}
    | {part for each in ACTIONS for part in (each.Goal, each.Result, each.Feedback)}
)

# The pairs that no result of a client's method leads to.
OTHER_PAIRS = [
    (annotations.AnnotationSet, msg.AnnotationArray),
    (CameraReport, msg.CameraStatus),
    (FollowerStatus, msg.FollowerStatus),
    (FieldSnapshot, msg.FieldState),
    (ReferenceTag, msg.ReferenceTag),
    (History, srv.GetTagHistory.Response),
]
PACKED = {msg.PackedDetections, msg.PipelineFrame, msg.RobotStates}
WITHOUT_A_RECORD = PACKED | {msg.Failure, msg.Notice}
# Keys that a message has and a reader of it has no use for.
UNREAD = {
    (annotations.AnnotationSet, msg.AnnotationArray): {"playfield", "timestamp"},
    (CameraReport, msg.CameraStatus): {"pixel_format"},
    (EventPage, srv.GetEvents.Response): {"poll_again_ms"},
}
UNITS = [(Centimetres, {"m", "m/s"}), (Pixels, {"px"}), (Radians, {"rad", "rad/s"}), (Seconds, {"s"})]


def client_calls():
    """The service, the result's type and the named fields of each `_ask`."""
    for path in sorted(ROOT.glob("src/aprilcam/client/*_tools.py")):
        names = vars(import_module(f"aprilcam.client.{path.stem}"))
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "_ask":
                keys = {keyword.arg for keyword in node.keywords} - {None, "timeout_s"}
                yield getattr(srv, node.args[0].value), eval(ast.unparse(node.args[2]), names), keys


def leaves(annotation):
    """Everything in an annotation, through unions, lists and Annotated."""
    yield annotation
    if typing.get_origin(annotation) in (list, typing.Union, types.UnionType, typing.Annotated):
        for argument in typing.get_args(annotation):
            yield from leaves(argument)


def records_in(annotation):
    classes = [leaf for leaf in leaves(annotation) if inspect.isclass(leaf) and not typing.get_origin(leaf)]
    return [each for each in classes if issubclass(each, BaseModel | TagId)]


def keys_of(record):
    hints = typing.get_type_hints(record, include_extras=True)
    return {key: hints[key] for key in getattr(record, "model_fields", hints)}


def kind_of(message, key):
    field = layout_of(message).fields.get(key)
    return message.get_fields_and_field_types()[field.name] if field else ""


def with_nested(annotation, message, key):
    package, _, name = kind_of(message, key).removeprefix("sequence<").partition("/")
    if package == "aprilcam":
        for record in records_in(annotation):
            yield from with_fields(record, getattr(msg, name.strip("0123456789[]>, ")))


def with_fields(record, message):
    yield record, message
    for key, annotation in keys_of(record).items():
        yield from with_nested(annotation, message, key)


def all_pairs():
    for pair in OTHER_PAIRS:
        yield from with_fields(*pair)
    for service, result, _ in client_calls():
        if "result" in layout_of(service.Response).fields:
            yield from with_nested(result, service.Response, "result")
        else:
            for record in records_in(result):
                yield from with_fields(record, service.Response)


PAIRS = sorted(set(all_pairs()), key=str)
each_pair = pytest.mark.parametrize(("record", "message"), PAIRS, ids=lambda it: it.__name__)


def constants(message):
    return {
        getattr(message, name)
        for name in dir(message)
        if name.isupper() and name[0] != "_" and name != "SLOT_TYPES" and not name.endswith("__DEFAULT")
    }


def test_every_message_and_service_is_in_a_pair():
    assert MESSAGES - {message for _, message in PAIRS} == WITHOUT_A_RECORD
    between_our_nodes = {srv.GetImage, srv.GetHeldFrames}
    read_as_json = {srv.GetTags, srv.GetTagHistory}
    assert SERVICES - {service for service, _, _ in client_calls()} == between_our_nodes | read_as_json


@each_pair
def test_a_record_and_its_message_have_the_same_keys(record, message):
    sharing = typing.get_args(annotations.Shape) if message is msg.Shape else [record]
    keys = {key for each in sharing for key in keys_of(each)} | UNREAD.get((record, message), set())
    assert keys == from_message(message()).keys() - {"failure"}


@each_pair
def test_a_record_and_its_message_have_the_same_units(record, message):
    units = {key: declared_units(message).get(field.name) for key, field in layout_of(message).fields.items()}
    for key, annotation in keys_of(record).items():
        for quantity, allowed in UNITS:
            if quantity in leaves(annotation) and "double" in kind_of(message, key):
                assert units[key] in allowed, key


@each_pair
def test_what_may_be_null_is_optional_in_the_message(record, message):
    for key, annotation in keys_of(record).items():
        optional = ", " in kind_of(message, key)
        if message is not msg.Shape and not layout_of(message).fields.get(key, ("_json",))[0].endswith(
            "_json"
        ):
            assert optional == (type(None) in leaves(annotation)), key


@each_pair
def test_each_choice_has_a_constant(record, message):
    # These messages say whose constants they use.
    owners = [message, msg.TagId, msg.Camera, srv.GetFrame.Request]
    for key, annotation in keys_of(record).items():
        for leaf in leaves(annotation):
            if typing.get_origin(leaf) is typing.Literal:
                assert any(set(typing.get_args(leaf)) <= constants(owner) for owner in owners), key


def test_the_constants_of_requests_and_failures():
    assert constants(msg.Failure) == {"", *(error.kind for error in errors.AprilCamError.__subclasses__())}
    assert constants(srv.WaitUntil.Request) == set(typing.get_args(Condition))
    assert [getattr(msg.PackedDetections, f"FAMILY_{family.upper()}") for family in FAMILIES] == [0, 1]


def test_the_client_sends_only_what_requests_hold():
    for service, _, keys in client_calls():
        assert keys <= layout_of(service.Request).fields.keys(), service


@pytest.mark.parametrize("message", sorted(PARTS - PACKED, key=str), ids=lambda it: it.__name__)
def test_each_number_declares_the_unit_that_its_name_says(message):
    layout_of(message)  # refuses a float with no unit
    for name, unit in declared_units(message).items():
        for suffix, said in [("_rad_s", "rad/s"), ("_m_s", "m/s"), ("_s", "s"), ("_rad", "rad"), ("_m", "m")]:
            if name.endswith(suffix):
                assert unit == said, name
                break


@pytest.mark.parametrize("goal", sorted(ACTIONS, key=str), ids=lambda it: it.__name__)
def test_an_action_takes_and_gives_what_its_service_does(goal):
    service = getattr(srv, goal.__name__)
    for one, other in [(goal.Goal, service.Request), (goal.Result, service.Response)]:
        assert one.get_fields_and_field_types() == other.get_fields_and_field_types()
        assert from_message(one()) == from_message(other())
        assert (constants(one), declared_units(one)) == (constants(other), declared_units(other))
