# Nav2's collision monitor, on Humble: slow down near a mover, and stop before it. See docs/ground-robot.md.
# Humble's bringup starts no monitor. Start one, and have the robot's base follow cmd_vel_safe:
#   ros2 launch nav2_collision_monitor collision_monitor_node.launch.py use_sim_time:=false params_file:=THIS_FILE
# Add no laser: on Humble every zone reads every source, so walls would stop the robot.
collision_monitor:
  ros__parameters:
    use_sim_time: false # The launch file only rewrites keys that are here.
    base_frame_id: base_footprint
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel # Humble's velocity smoother publishes this.
    cmd_vel_out_topic: cmd_vel_safe
    transform_tolerance: 0.2
    base_shift_correction: true
    # Humble ignores an older cloud, and drives on. So a long time is the safe one: it holds a stop.
    source_timeout: 5.0
    polygons: [stop_for_movers, slow_for_movers]
    stop_for_movers:
      type: circle
      radius: 1.3
      action_type: stop
      max_points: 0
    slow_for_movers:
      type: circle
      radius: 3.0
      action_type: slowdown
      slowdown_ratio: 0.4
      max_points: 0
    observation_sources: [movers]
    movers:
      type: pointcloud
      topic: /moving_bg/obstacles
      # In the base frame. Every point is an obstacle, on a ramp too.
      min_height: -2.0
      max_height: 2.0

# This monitor cannot stop a blind robot, but the controller waits while its costmap is out of date.
# Merge this into Nav2's own file, with nav2_obstacle_layer.yaml.
local_costmap:
  local_costmap:
    ros__parameters:
      movers_layer:
        movers:
          expected_update_rate: 0.3 # seconds
