# A change to a camera, a calibration, a config or the annotations, for the journal.
string id  # unique, so that a late subscriber can tell what it has already seen
builtin_interfaces/Time timestamp
string type
string payload_json
