<?xml version="1.0" encoding="UTF-8"?>
<!-- fast_dds.xml as Jazzy's Fast DDS 2 spells it. Each version refuses the other's file. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>roomy_shared_memory</transport_id>
      <type>SHM</type>
      <maxMessageSize>8192</maxMessageSize>
      <segment_size>6291456</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="fusion" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>roomy_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
  <data_writer profile_name="fusion_writer" is_default_profile="true">
    <topic>
      <resourceLimitsQos>
        <max_samples>5000</max_samples>
        <max_instances>1</max_instances>
        <max_samples_per_instance>5000</max_samples_per_instance>
      </resourceLimitsQos>
    </topic>
    <qos><data_sharing><kind>OFF</kind></data_sharing></qos>
    <times><heartbeatPeriod><sec>0</sec><nanosec>40000000</nanosec></heartbeatPeriod></times>
    <historyMemoryPolicy>DYNAMIC</historyMemoryPolicy>
  </data_writer>
  <data_reader profile_name="fusion_reader" is_default_profile="true">
    <topic>
      <resourceLimitsQos>
        <max_samples>5000</max_samples>
        <max_instances>1</max_instances>
        <max_samples_per_instance>5000</max_samples_per_instance>
      </resourceLimitsQos>
    </topic>
    <qos><data_sharing><kind>OFF</kind></data_sharing></qos>
    <historyMemoryPolicy>DYNAMIC</historyMemoryPolicy>
  </data_reader>
</profiles>
