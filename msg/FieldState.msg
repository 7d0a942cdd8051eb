# Everything that the field holds and others need. Latched. The JSON is in centimetres, as in the files.
Camera[] cameras
string camera_documents_json
string playfields_json
string robots_json
string calibrations_json
string world_frame
string world_playfield  # the playfield whose frame is world_frame
bool allow_frame
bool allow_clip
string[] problems       # such as a stored file that could not be read
