TagId tag
MountParameters params
bool mount_z_applied
