"""OpenSCENARIO: esmini runs the road, the traffic and the triggers around our truck."""
