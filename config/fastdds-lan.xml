<?xml version="1.0" encoding="UTF-8"?>
<!-- Every network that this machine is on. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <transport_descriptors>
      <!-- The default segment is smaller than one picture, so most pictures would be lost. -->
      <transport_descriptor>
        <transport_id>memory</transport_id>
        <type>SHM</type>
        <segment_size>8388608</segment_size>
        <maxMessageSize>4194304</maxMessageSize>
      </transport_descriptor>
      <transport_descriptor>
        <transport_id>udp</transport_id>
        <type>UDPv4</type>
        <maxInitialPeersRange>32</maxInitialPeersRange>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="aprilcam" is_default_profile="true">
      <rtps>
        <useBuiltinTransports>false</useBuiltinTransports>
        <userTransports>
          <transport_id>memory</transport_id>
          <transport_id>udp</transport_id>
        </userTransports>
        <builtin>
          <!-- Quick first contact, and a killed node is forgotten in seconds. -->
          <discovery_config>
            <leaseDuration><sec>4</sec></leaseDuration>
            <leaseAnnouncement><sec>0</sec><nanosec>500000000</nanosec></leaseAnnouncement>
          </discovery_config>
        </builtin>
      </rtps>
    </participant>
  </profiles>
</dds>
