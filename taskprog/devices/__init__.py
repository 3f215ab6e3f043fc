"""What sensors and arms share: one owner for each device, child processes and the ROS bridge."""
