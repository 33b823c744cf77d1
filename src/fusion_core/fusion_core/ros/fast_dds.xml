<?xml version="1.0" encoding="UTF-8"?>
<!--
The nodes' profile, as Fast DDS 3 spells it. Jazzy's Fast DDS 2 says heartbeatPeriod.

It has UDP alone. Over shared memory, a listener that is killed can block a sender for a third of a
second, which is long enough for a command to lapse.
-->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>fusion_udp</transport_id>
      <type>UDPv4</type>
      <!-- Linux grants no more than net.core.rmem_max. -->
      <receiveBufferSize>8388608</receiveBufferSize>
      <!-- How many processes of one machine find each other without multicast, as in ROS 2. -->
      <maxInitialPeersRange>32</maxInitialPeersRange>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="fusion" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>fusion_udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <!--
      These add up to the standard ports, and move only the readers' own sockets, which take the 400
      below the base. Before 2.14.5, another process would announce such a port of ours as its own
      if it was free in shared memory, and `ros2 node` and `ros2 param` would find no node of ours.
      -->
      <port>
        <portBase>7000</portBase>
        <offsetd0>400</offsetd0>
        <offsetd1>410</offsetd1>
        <offsetd2>401</offsetd2>
        <offsetd3>411</offsetd3>
      </port>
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
  <!--
  The same for requests and commands, but with a socket and a thread of their own, on a port from
  6600 to 6999. In the common socket they would wait behind a flood of reports, or be dropped.
  -->
  <data_reader profile_name="/fusion/requests">
    <topic>
      <resourceLimitsQos>
        <max_samples>5000</max_samples>
        <max_instances>1</max_instances>
        <max_samples_per_instance>5000</max_samples_per_instance>
      </resourceLimitsQos>
    </topic>
    <qos><data_sharing><kind>OFF</kind></data_sharing></qos>
    <historyMemoryPolicy>DYNAMIC</historyMemoryPolicy>
    <propertiesPolicy>
      <properties><property><name>fastdds.unique_network_flows</name><value>on</value></property></properties>
    </propertiesPolicy>
  </data_reader>
  <data_reader profile_name="/fusion/actuators">
    <topic>
      <resourceLimitsQos>
        <max_samples>5000</max_samples>
        <max_instances>1</max_instances>
        <max_samples_per_instance>5000</max_samples_per_instance>
      </resourceLimitsQos>
    </topic>
    <qos><data_sharing><kind>OFF</kind></data_sharing></qos>
    <historyMemoryPolicy>DYNAMIC</historyMemoryPolicy>
    <propertiesPolicy>
      <properties><property><name>fastdds.unique_network_flows</name><value>on</value></property></properties>
    </propertiesPolicy>
  </data_reader>
</profiles>
