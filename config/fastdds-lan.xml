<?xml version="1.0" encoding="UTF-8"?>
<!-- Every network that this machine is on. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <transport_descriptors>
      <!-- No shared memory: it fails between users, is deleted at logout, and stalls when a reader joins. -->
      <transport_descriptor>
        <transport_id>aprilcam</transport_id>
        <type>UDPv4</type>
        <!-- Room for several pictures. Linux lowers it to net.core.rmem_max. -->
        <receiveBufferSize>33554432</receiveBufferSize>
        <maxInitialPeersRange>32</maxInitialPeersRange>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="aprilcam" is_default_profile="true">
      <rtps>
        <useBuiltinTransports>false</useBuiltinTransports>
        <userTransports>
          <transport_id>aprilcam</transport_id>
        </userTransports>
        <builtin>
          <!-- Quick first contact, and a killed node is forgotten in seconds. -->
          <discovery_config>
            <leaseDuration><sec>4</sec></leaseDuration>
            <leaseAnnouncement><sec>1</sec></leaseAnnouncement>
          </discovery_config>
        </builtin>
      </rtps>
    </participant>
    <!-- Each topic and service would otherwise start with room for 100 messages. -->
    <data_writer profile_name="aprilcam" is_default_profile="true">
      <topic><resourceLimitsQos><allocated_samples>1</allocated_samples></resourceLimitsQos></topic>
    </data_writer>
    <data_reader profile_name="aprilcam" is_default_profile="true">
      <topic><resourceLimitsQos><allocated_samples>1</allocated_samples></resourceLimitsQos></topic>
    </data_reader>
  </profiles>
</dds>
