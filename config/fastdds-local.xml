<?xml version="1.0" encoding="UTF-8"?>
<!-- This machine only. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <transport_descriptors>
      <!-- No shared memory: it fails between users, is deleted at logout, and stalls when a reader joins. -->
      <transport_descriptor>
        <transport_id>aprilcam</transport_id>
        <type>UDPv4</type>
        <!-- Fast DDS asks what was lost after this many bytes, which is less than any reader's buffer holds. -->
        <sendBufferSize>65536</sendBufferSize>
        <!-- Room for several pictures. Linux lowers it to net.core.rmem_max. -->
        <receiveBufferSize>33554432</receiveBufferSize>
        <!-- Every participant that a domain has ports for. -->
        <maxInitialPeersRange>120</maxInitialPeersRange>
        <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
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
          <metatrafficUnicastLocatorList>
            <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
          </metatrafficUnicastLocatorList>
          <initialPeersList>
            <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
          </initialPeersList>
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
