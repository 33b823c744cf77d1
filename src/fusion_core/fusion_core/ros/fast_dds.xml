<?xml version="1.0" encoding="UTF-8"?>
<!--
A listener that has been killed pins up to 512 buffers in each sender's shared memory. In the
default segment of 512 KiB they can leave no hole for a large message, and the sender's topic then
stands still for everybody, for 20 s or more. 512 buffers of this size fill two thirds of this one.
-->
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
  <!--
  ROS 2's own policy keeps each buffer that a queue has ever needed, and grows it to the largest
  message that it has held. This one frees a buffer with its message. Data sharing stays off, as
  ROS 2 has it.

  Later releases of Fast DDS 2.14 cut any queue to max_samples_per_instance, which is 400 by default.

  A lost message holds up all that follow it until the writer's next heartbeat, by default in 3 s.
  With this period, a command is sent again before it lapses.
  -->
  <data_writer profile_name="fusion_writer" is_default_profile="true">
    <topic>
      <resourceLimitsQos>
        <max_samples>5000</max_samples>
        <max_instances>1</max_instances>
        <max_samples_per_instance>5000</max_samples_per_instance>
      </resourceLimitsQos>
    </topic>
    <qos><data_sharing><kind>OFF</kind></data_sharing></qos>
    <times><heartbeat_period><sec>0</sec><nanosec>40000000</nanosec></heartbeat_period></times>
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
