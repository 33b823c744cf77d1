"""The ground truth: the road, the truck, its driver and the traffic. No plugin ever sees it."""
